// What a keeper and its hosts share. A later version must still attach to a keeper that follows this.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { makeRoomOnDisk } from '../../disk/old-logs.js'
import { attempt } from '../../flow/attempt.js'
import type { FirstLooks } from '../../process/port.js'

export function filesOf(folder: string) {
  return {
    pipe: join(folder, 'pipe'),
    bell: join(folder, 'bell'),
    input: join(folder, 'input'),
    /** What hosts must know of the input that was sent before them. It holds none of that input. */
    inputState: join(folder, 'input.json'),
    /** How many bytes of all that input no longer wait in the keeper. */
    inputTaken: join(folder, 'input-taken'),
    pid: join(folder, 'pid'),
    /** Holds the path of the command's terminal. */
    terminal: join(folder, 'terminal'),
    /** The keeper's next folder, once the command has left something running. A host moves it to that job's place. */
    leftovers: join(folder, 'leftovers'),
    output: join(folder, 'output'),
    outcome: join(folder, 'outcome.json'),
    draft: join(folder, 'outcome.json.new'),
    full: join(folder, 'full'),
  }
}

/** They are kept in the folder, for a later host could not tell what was opened while no host was watching. */
export function firstLooksIn(folder: string): FirstLooks {
  const known = new Map<number, string[]>()
  const fileOf = (port: number) => join(folder, `port-${port}.json`)
  return {
    get: (port) =>
      known.get(port) ?? attempt(() => JSON.parse(readFileSync(fileOf(port), 'utf8')) as string[]),
    set(port, sockets) {
      known.set(port, sockets)
      attempt(() => writeFileSync(fileOf(port), JSON.stringify(sockets), { mode: 0o600 }))
    },
  }
}

/** For a keeper whose disk is full. Only a host knows which logs are old. An empty file needs no block. */
export function callForRoom(folder: string): void {
  try {
    writeFileSync(filesOf(folder).full, '', { mode: 0o600 })
  } catch {
    // The keeper calls again for as long as its writes fail.
  }
}

export function answerCallForRoom(folder: string): void {
  const { full } = filesOf(folder)
  if (!existsSync(full)) return
  rmSync(full, { force: true })
  makeRoomOnDisk(folder)
}
