import { closeSync, constants, openSync } from 'node:fs'
import { Socket } from 'node:net'
import { Writable } from 'node:stream'
import { messageOf } from '../text/wording.js'
import type { Holder } from './holder.js'

/**
 * Makes a shell's stdin a pipe that has no writer yet, and says so at the gate. Linux does not open a socket as
 * /dev/stdin, and opening a named pipe after its end would block for ever. Node can make no other kind.
 */
export const makeInputPipe = 'exec < <(:); wait $! 2>/dev/null; echo >&3; '

/** The gate stayed shut, and nothing was run. */
export class NoInputPipe extends Error {}

/**
 * The host's end of that pipe, which it opens at `path`. Then it opens the gate. `hold` keeps a copy of the end, so
 * that the host's death is not the end of the input.
 */
export function inputPipe(gate: Socket, path: string, hold: (fd: number) => Holder): Writable {
  let socket: Socket | undefined
  let holder: Holder | undefined
  const connect = (): void => {
    const fd = openSync(path, constants.O_WRONLY | constants.O_NONBLOCK)
    try {
      holder = hold(fd)
    } catch (error) {
      closeSync(fd)
      throw error
    }
    socket = new Socket({ fd, readable: false }).on('error', () => {})
    gate.write('\n')
  }
  return new Writable({
    construct(ready) {
      const left = () => ready()
      gate.once('close', left).once('data', () => {
        gate.off('close', left)
        try {
          connect()
          ready()
        } catch (error) {
          gate.destroy()
          // A shell that was stopped at the gate has taken its pipe with it.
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
