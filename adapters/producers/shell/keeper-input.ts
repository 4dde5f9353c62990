// How input gets from a host to a keeper's command: as lines of JSON, through a named pipe, and never on disk.
import { constants, openSync, readFileSync, writeFileSync } from 'node:fs'
import { Socket } from 'node:net'
import type { TerminalSize } from '../../../actors/index.js'
import { attempt } from '../../flow/attempt.js'
import { keeperInput } from '../../process/keeper.js'
import { splitLines } from '../../text/split-lines.js'
import { admitInput, freshInput, type InputState, type Typed } from './input.js'
import { filesOf } from './keeper-files.js'
import type { RunningCommand } from './run-command.js'
import { checkSize } from './terminal-size.js'

/** `sentBytes` counts all of the command's input, up to the end of this text. */
type Message = (Typed & { sentBytes: number }) | { size: TerminalSize } | 'ctrl-c'
type KeptState = InputState & { sentBytes?: number; size?: TerminalSize }

/** The count is overwritten in place at one width, which needs no room on the disk and never shows half a number. */
function writeTaken(folder: string, bytes: number, flag: 'w' | 'r+'): void {
  writeFileSync(filesOf(folder).inputTaken, String(bytes).padStart(16), { flag, mode: 0o600 })
}

/** For the host that starts the command. */
export function prepareInput(folder: string): void {
  writeTaken(folder, 0, 'w')
}

/** How long a host that is leaving goes on trying to hand over what it has accepted. */
const lastWritesMs = 5000

/** The host's side. */
export class KeptInput {
  readonly #files: ReturnType<typeof filesOf>
  #state: KeptState
  #socket: Socket | undefined

  constructor(
    folder: string,
    readonly hasTerminal: boolean,
  ) {
    this.#files = filesOf(folder)
    this.#state =
      attempt(() => JSON.parse(readFileSync(this.#files.inputState, 'utf8')) as KeptState) ?? freshInput
  }

  type(typed: Typed): void {
    const path = attempt(() => readFileSync(this.#files.terminal, 'utf8'))
    const { sentBytes: sentBefore = 0 } = this.#state
    // A keeper that was started before there was this count stops reading instead.
    const takenBytes =
      attempt(() => Number(readFileSync(this.#files.inputTaken, 'utf8'))) ??
      sentBefore - (this.#socket?.writableLength ?? 0)
    const unreadBytes = Math.max(sentBefore - takenBytes, 0)
    const { state, ...admitted } = admitInput(
      this.#state,
      typed,
      unreadBytes,
      this.hasTerminal ? { path } : undefined,
    )
    const sentBytes = takenBytes + unreadBytes + Buffer.byteLength(admitted.text)
    this.#send({ ...admitted, sentBytes }, { ...this.#state, ...state, sentBytes })
  }

  pressCtrlC(): void {
    this.#send('ctrl-c', { ...this.#state, lineBytes: 0 })
  }

  /** The last that any host gave the terminal. */
  get size(): TerminalSize | undefined {
    return this.#state.size
  }

  resize(size: TerminalSize): void {
    checkSize(size)
    this.#send({ size }, { ...this.#state, size })
  }

  close(): void {
    const socket = this.#socket
    if (!socket?.writableLength) return void socket?.destroy()
    socket.write('\n', () => socket.destroy())
    setTimeout(() => socket.destroy(), lastWritesMs).unref()
  }

  #send(message: Message, state: KeptState): void {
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

/** The keeper's side. It never stops reading, so Ctrl-C gets past unread input. Hosts keep that within its bound. */
export function passInputTo({ work, stdin, send, resize }: RunningCommand, folder: string): void {
  const take = splitLines((line) => {
    const message = attempt(() => JSON.parse(line) as Message)
    if (message === 'ctrl-c') return work.pressCtrlC()
    if (!message) return
    if ('size' in message) return attempt(() => resize(message.size))
    const onTaken = () => attempt(() => writeTaken(folder, message.sentBytes, 'r+'))
    if (stdin?.writable) send(message, onTaken)
    else onTaken()
  })
  keeperInput().on('data', take)
}
