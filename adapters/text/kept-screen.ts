/* oxlint-disable no-control-regex -- escape sequences are this file's subject */
// The one screen of each terminal job, which the model's tools, `attach` and the page share. It reads the job's log at
// its own pace, so no job waits for it and nothing queues in memory.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Terminal } from '@xterm/headless'
import type { JobRegistry, OutputLog, TerminalSize } from '../../actors/index.js'
import { logOfHeld } from '../../actors/internal.js'
import { openEmulator, play, readScreen, type Screen } from './screen.js'

/** It changes as the job writes, so take what you need from it before the next `await`. */
export interface CurrentScreen {
  /** It shows the output before this offset, which lies inside no character or escape sequence. */
  offset: number
  read(this: void): Screen
  /** The bytes that bring a terminal of the same size to this state. */
  redraw(this: void): string
}

const pieceBytes = 32 * 1024
/** Output that is further behind than this is only skimmed for its modes, up to the last `playedBytes`. */
const farBehindBytes = 2 * 1024 * 1024
const playedBytes = 256 * 1024
/** After each piece it rests for four times as long as that took, which leaves four fifths of the time to the host. */
const restFactor = 4
const longestRestMs = 100
/** Output that trickles in is played this often. */
const gatherMs = 25
const longestSequenceBytes = 4096

/** Those that set a mode, a scrolling region or a character set, or that clear the screen. */
const lastingSequence = /\x1b(?:\[(?:\??[\d;]{1,40}[hl]|[\d;]{0,20}r|2J|!p|\d? q)|[=>c]|[()][0B])/g
const unfinishedSequence = /\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b]*\x1b?|[ -/]*)$/
const unfinishedCharacter = /(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/

const screens = new WeakMap<OutputLog, KeptScreen>()

export function screenOfLog(log: OutputLog): KeptScreen {
  if (!screens.has(log)) screens.set(log, new KeptScreen(log))
  return screens.get(log)!
}

/** Plays a live job's output as it comes, while the log still has all of it. It does nothing without a terminal. */
export async function keepScreen(jobs: JobRegistry, id: string, isWanted: () => boolean): Promise<void> {
  const held = jobs.hold(id)
  try {
    // A job that is just starting has no log yet.
    await Promise.resolve()
    while (held.get().terminal && held.get().finishedAt === undefined && isWanted()) {
      const screen = screenOfLog(logOfHeld(held))
      if (screen.isBehind) await screen.step(held.get().terminal!)
      else await held.changed().then(() => sleep(gatherMs, undefined, { ref: false }))
    }
  } finally {
    held.release()
  }
}

export class KeptScreen {
  readonly #log: OutputLog
  #emulator: { terminal: Terminal; redraw(this: void): string } | undefined
  #step: Promise<void> | undefined
  #restUntil = 0
  #readTo = 0
  /** The last of what was read, if that is only the start of a character or an escape sequence. */
  #unfinished: Buffer = Buffer.alloc(0)

  constructor(log: OutputLog) {
    this.#log = log
  }

  get isBehind(): boolean {
    return this.#readTo < this.#log.size
  }

  /** Whether a pager, an editor or the like has taken the screen, as far as the output has been played. */
  get isFullScreen(): boolean {
    return this.#emulator?.terminal.buffer.active.type === 'alternate'
  }

  /** Resolves once it has this size, and shows at least what the job has written so far. */
  async current(size: TerminalSize): Promise<CurrentScreen> {
    const end = this.#log.size
    // A step that is under way may have been given another size.
    await this.#step
    do await this.step(size)
    while (this.#readTo < end)
    const { terminal, redraw } = this.#emulator!
    return { offset: this.#readTo - this.#unfinished.length, read: () => readScreen(terminal), redraw }
  }

  /** Plays one more piece. Those who ask at the same time share it. */
  step(size: TerminalSize): Promise<void> {
    return (this.#step ??= this.#advance(size).finally(() => (this.#step = undefined)))
  }

  async #advance(size: TerminalSize): Promise<void> {
    const { terminal } = (this.#emulator ??= await open(size))
    if (this.#restUntil > performance.now()) await sleep(this.#restUntil - performance.now())
    const begunAt = performance.now()
    terminal.resize(size.columns, size.rows)
    await play(terminal, this.#take(pieceBytes))
    const behind = this.#log.size - this.#readTo
    if (behind > farBehindBytes) {
      await play(terminal, modesIn(this.#take(Math.min(behind - playedBytes, 2 * farBehindBytes))))
    }
    const now = performance.now()
    this.#restUntil = now + Math.min(restFactor * (now - begunAt), longestRestMs)
  }

  /** The next bytes that the log still has, up to the last whole character or escape sequence among them. */
  #take(maxBytes: number): Buffer {
    const kept = this.#log.kept().find(({ to }) => to > this.#readTo)
    const from = Math.max(this.#readTo, kept?.from ?? this.#log.size)
    const fresh = this.#log.bytes(from, from + maxBytes)
    const bytes = Buffer.concat(from === this.#readTo ? [this.#unfinished, fresh] : [fresh])
    const end = bytes.subarray(-longestSequenceBytes).toString('latin1')
    const [rest = ''] = unfinishedSequence.exec(end) ?? unfinishedCharacter.exec(end) ?? []
    this.#unfinished = Buffer.from(rest, 'latin1')
    this.#readTo = fresh.length > 0 ? from + fresh.length : this.#log.size
    return bytes.subarray(0, bytes.length - rest.length)
  }
}

async function open(size: TerminalSize) {
  const [terminal, { prepareRedraw }] = await Promise.all([openEmulator(size), import('./redraw.js')])
  return { terminal, redraw: prepareRedraw(terminal) }
}

/** The last of each sequence that has a lasting effect, in their order. */
function modesIn(bytes: Buffer): string {
  const sequences = bytes.toString('latin1').match(lastingSequence) ?? []
  return [...new Set(sequences.reverse())].reverse().join('')
}
