import { spawnSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { closeSync, constants, openSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { checkFreeDescriptors, helperEnv } from './helper-programs.js'

/** Both ends block. */
export interface Fifo {
  readFd: number
  writeFd: number
}

/** A real pipe, which has a name in `folder` only while `open` runs. Node's own `'pipe'` is a socket. */
export function createFifo<Ends>(folder: string, open: (path: string) => Ends): Ends {
  const path = join(folder, randomUUID())
  makeFifo(path)
  try {
    return open(path)
  } finally {
    rmSync(path, { force: true })
  }
}

export function makeFifo(...paths: string[]): void {
  checkFreeDescriptors()
  // Not through execa, whose garbage would double what a burst of starts costs in memory.
  const { status, stderr, error } = spawnSync('mkfifo', ['-m', '600', ...paths], {
    env: helperEnv,
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  if (status === 0) return
  throw new Error(`could not make a pipe: ${error?.message ?? (String(stderr).trim() || 'mkfifo failed')}`)
}

export function openFifo(path: string): Fifo {
  // Opening either end waits for the other to be open.
  const opened = [openSync(path, constants.O_RDWR)]
  try {
    const readFd = openSync(path, constants.O_RDONLY)
    opened.push(readFd)
    const writeFd = openSync(path, constants.O_WRONLY)
    opened.pop()
    return { readFd, writeFd }
  } finally {
    for (const fd of opened) closeSync(fd)
  }
}

/** A further reading end, which goes on blocking whatever Node does to the others. */
export function openReader(path: string): number {
  const { readFd, writeFd } = openFifo(path)
  closeSync(writeFd)
  return readFd
}
