import { closeSync, constants, openSync } from 'node:fs'
import { Socket } from 'node:net'
import { Writable } from 'node:stream'
import { messageOf } from '../text/wording.js'
import { openReader } from './fifo.js'
import type { Held, Holder } from './holder.js'
import type { LeaderLine } from './leader-line.js'

/** The leader was not told to proceed, and nothing was run. */
export class NoInputPipe extends Error {}

/**
 * The host's end of the pipe that a leader makes for stdin. It is opened in the leader's folder of `descriptors`, and
 * then the leader may proceed. `hold` keeps a copy of the end, so that the host's death is not the end of the input.
 */
export function inputPipe(leader: LeaderLine, descriptors: string, hold: (held: Held) => Holder): Writable {
  let socket: Socket | undefined
  let holder: Holder | undefined
  const connect = (): void => {
    const drainFd = openReader(`${descriptors}/2`)
    try {
      const fd = openSync(`${descriptors}/0`, constants.O_WRONLY | constants.O_NONBLOCK)
      socket = new Socket({ fd, readable: false }).on('error', () => {})
      holder = hold({ drainFd, inputs: [fd] })
    } finally {
      closeSync(drainFd)
    }
    leader.proceed()
  }
  return new Writable({
    construct(ready) {
      void leader.madePipe.then((made) => {
        try {
          if (made !== undefined) connect()
          ready()
        } catch (error) {
          leader.close()
          // A leader that was stopped meanwhile has taken its pipe with it.
          const isGone = /^(ENOENT|ESRCH)$/.test((error as NodeJS.ErrnoException).code ?? '')
          ready(isGone ? undefined : new NoInputPipe(`could not open its stdin: ${messageOf(error)}`))
        }
      })
    },
    write(chunk: Buffer, _, written) {
      if (socket) socket.write(chunk, (error) => (error ? this.destroy() : written()))
      else written()
    },
    destroy(error, destroyed) {
      socket?.destroy()
      void Promise.resolve(holder?.release()).then(() => destroyed(error))
    },
  }).on('error', () => {})
}
