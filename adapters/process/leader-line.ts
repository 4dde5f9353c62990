import type { Socket } from 'node:net'
import { constants } from 'node:os'
import { splitLines } from '../text/split-lines.js'

export interface Exit {
  exitCode: number | undefined
  signal: string | undefined
}

/** The host's end of the socket to a job's leader, whose side is in `leader-script.ts`. */
export class LeaderLine {
  /** Each of these resolves when the leader has said so, or with undefined once it never will. */
  readonly madePipe: Promise<string | undefined>
  /** The command's pid, which is also its process group. */
  readonly started: Promise<number | undefined>
  readonly ended: Promise<Exit | undefined>
  readonly #socket: Socket

  /** A leader that awaits an answer after the start gets it once `onStart` has returned. */
  constructor(socket: Socket, hasTerminal: boolean, onStart: (pid: number) => void) {
    this.#socket = socket.on('error', () => {})
    const listeners = new Map<string, (value: string) => void>()
    const said = (word: string) =>
      new Promise<string | undefined>((resolve) => {
        listeners.set(word, resolve)
        socket.once('close', () => resolve(undefined))
      })
    let notice = ''
    const take = splitLines((line) => {
      const [word = '', value = '', awaiting] = line.split(' ')
      if (word === 'started') {
        onStart(Number(value))
        if (awaiting) this.proceed()
      }
      if (line.includes('exec "$@"') && !hasTerminal) notice = line
      listeners.get(word)?.(value)
    })
    socket.on('data', take)
    this.madePipe = said('pipe')
    this.started = said('started').then((pid) => (pid ? Number(pid) : undefined))
    this.ended = said('ended').then((status) => (status ? exitOf(Number(status), notice) : undefined))
  }

  /** Lets the leader take its next step. If the socket closes first, as when the host dies, nothing runs. */
  proceed(): void {
    this.#socket.write('\n')
  }

  close(): void {
    this.#socket.destroy()
  }
}

/** A status of 143 is either `exit 143` or SIGTERM. Bash's notice of the job's end says which. */
function exitOf(status: number, notice: string): Exit {
  const isSignal = status > 128 && notice !== '' && !/\b(?:Exit|Done|Stopped)\b/.test(notice)
  if (!isSignal) return { exitCode: status, signal: undefined }
  const number = status - 128
  const [name = `SIG${number}`] = Object.entries(constants.signals).find(([, each]) => each === number) ?? []
  return { exitCode: undefined, signal: name }
}
