// How input gets from a host to a keeper's command: as lines of JSON, through a named pipe, and never on disk.
import { constants, openSync, readFileSync, writeFileSync } from 'node:fs'
import { Socket } from 'node:net'
import { attempt } from '../../flow/attempt.js'
import { keeperInput } from '../../process/keeper.js'
import { splitLines } from '../../text/split-lines.js'
import { admitInput, freshInput, mostUnreadInputBytes, type InputState, type Typed } from './input.js'
import { filesOf } from './keeper-files.js'
import type { RunningCommand } from './run-command.js'

type Message = Typed | 'ctrl-c'

/** How long a host that is leaving goes on trying to hand over what it has accepted. */
const lastWritesMs = 5000

/** The host's side. */
export class KeptInput {
  readonly #files: ReturnType<typeof filesOf>
  #state: InputState
  #socket: Socket | undefined

  constructor(
    folder: string,
    readonly hasTerminal: boolean,
  ) {
    this.#files = filesOf(folder)
    this.#state =
      attempt(() => JSON.parse(readFileSync(this.#files.inputState, 'utf8')) as InputState) ?? freshInput
  }

  type(typed: Typed): void {
    const path = attempt(() => readFileSync(this.#files.terminal, 'utf8'))
    const unreadBytes = this.#socket?.writableLength ?? 0
    const { state, ...admitted } = admitInput(
      this.#state,
      typed,
      unreadBytes,
      this.hasTerminal ? { path } : undefined,
    )
    this.#send(admitted, state)
  }

  pressCtrlC(): void {
    this.#send('ctrl-c', { ...this.#state, lineBytes: 0 })
  }

  close(): void {
    const socket = this.#socket
    if (!socket?.writableLength) return void socket?.destroy()
    socket.write('\n', () => socket.destroy())
    setTimeout(() => socket.destroy(), lastWritesMs).unref()
  }

  #send(message: Message, state: InputState): void {
    if (!this.#socket?.writable) {
      const fd = openSync(this.#files.input, constants.O_WRONLY | constants.O_NONBLOCK)
      this.#socket = new Socket({ fd, readable: false }).on('error', () => {})
    }
    // The first line feed ends whatever a host that died had half written.
    this.#socket.write(`\n${JSON.stringify(message)}\n`)
    this.#state = state
    attempt(() => writeFileSync(this.#files.inputState, JSON.stringify(state), { mode: 0o600 }))
  }
}

/** The keeper's side. While too much waits unread it stops reading, so that the host comes to refuse more. */
export function passInputTo({ work, stdin, send }: RunningCommand): void {
  const pipe = keeperInput()
  const take = splitLines((line) => {
    const message = attempt(() => JSON.parse(line) as Message)
    if (message === 'ctrl-c') work.pressCtrlC()
    else if (message && stdin?.writable) send(message)
  })
  pipe.on('data', (bytes: Uint8Array) => {
    take(bytes)
    if (stdin?.writable && stdin.writableLength > mostUnreadInputBytes) pipe.pause()
  })
  for (const event of ['drain', 'close']) stdin?.on(event, () => pipe.resume())
}
