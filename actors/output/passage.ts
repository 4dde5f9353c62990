import type { ByteRange, OutputLog } from '../../machines/contract/output.js'
import { changesFrom, colourChangesIn, type ColourChange } from './colours.js'
import { progressIn, type Skip } from './progress.js'
import { readable } from './terminal.js'
import { decode, encode, isUtf8, startOfCharacter, startOfUnfinished, lineFeed } from './utf8.js'

/** How far back a passage looks for the start of a character, an escape sequence or a run of frames. */
const contextBytes = 16 * 1024

/** Where a count stands in a passage, and the offset in the log at which the bytes after it go on. */
interface Count extends ByteRange {
  resumesAt: number
}

/**
 * A kept range of a log, with a count in place of each run of progress frames. Size limits apply to the result.
 * Its methods take indexes into `bytes`, in which the range begins at `start`, after some context.
 */
export class Passage {
  readonly bytes: Uint8Array
  readonly start: number
  readonly countedFrames: number
  readonly #counts: Count[] = []
  readonly #contextFrom: number
  readonly #endsLog: boolean
  #text: string | undefined

  constructor(
    log: OutputLog,
    readonly range: ByteRange,
  ) {
    const { from, to } = range
    const keptFrom = log.kept().find((kept) => kept.from <= from && from < kept.to)?.from ?? from
    this.#contextFrom = Math.max(keptFrom, from - contextBytes)
    this.#endsLog = log.ended && to === log.size
    this.start = from - this.#contextFrom
    const raw = log.bytes(this.#contextFrom, to)
    const skips = progressIn(raw, this.start)
    this.countedFrames = skips.reduce((sum, { count }) => sum + count, 0)
    this.bytes = skips.length > 0 ? this.#withCounts(raw, skips) : raw
  }

  get end(): number {
    return this.bytes.length
  }

  get hasCounts(): boolean {
    return this.#counts.length > 0
  }

  get text(): string {
    return (this.#text ??= this.textBetween(this.start, this.end))
  }

  /**
   * Renders up to `from` and up to `to`, and gives the difference. So a range may begin anywhere, even in a
   * character.
   */
  textBetween(from: number, to: number): string {
    if (from >= to) return ''
    const anchor = this.#anchorFor(from)
    const isLast = this.#endsLog && to === this.end
    const before = readable(decode(this.bytes.subarray(anchor, from), false), false)
    const after = readable(decode(this.bytes.subarray(anchor, to), isLast), isLast)
    if (after.startsWith(before)) return after.slice(before.length)
    // The end of the earlier text has turned out to be an underline, or the beginning of a very long sequence.
    let same = 0
    while (before[same] === after[same]) same++
    return after.slice(same)
  }

  /** The colours of `text`, which is the text between the same indexes. One set before the context is not known. */
  coloursBetween(from: number, to: number, text: string): ColourChange[] {
    const isLast = this.#endsLog && to === this.end
    const raw = decode(this.bytes.subarray(Math.max(0, from - contextBytes), to), isLast)
    const changes = colourChangesIn(raw)
    return changes.length > 0 ? changesFrom(changes, readable(raw, isLast, changes).length - text.length) : []
  }

  isUtf8(from: number, to: number): boolean {
    const first = Math.max(this.#anchorFor(from), startOfUnfinished(this.bytes, from))
    return from >= to || isUtf8(this.bytes.subarray(first, to), this.#endsLog && to === this.end)
  }

  /** The index itself, or if it would split a count or part it from its frame, an edge of that count. */
  outsideCounts(index: number, edge: keyof ByteRange): number {
    return this.#counts.find(({ from, to }) => from < index && index <= to)?.[edge] ?? index
  }

  offsetOf(index: number): number {
    const count = this.#counts.findLast(({ to }) => to <= index)
    return count ? count.resumesAt + index - count.to : this.#contextFrom + index
  }

  /** The start of the line, or failing that of a character. */
  #anchorFor(index: number): number {
    const earliest = Math.max(0, index - contextBytes)
    const lineStart = this.bytes.subarray(earliest, index).lastIndexOf(lineFeed) + 1
    if (lineStart > 0 || this.#contextFrom + earliest === 0) return earliest + lineStart
    return earliest + startOfCharacter(this.bytes.subarray(earliest))
  }

  #withCounts(raw: Uint8Array, skips: Skip[]): Uint8Array {
    const labels = skips.map(({ count }) => encode(`[${count} frame${count > 1 ? 's' : ''} overwritten] `))
    const length = skips.reduce((sum, { from, to }, n) => sum - (to - from) + labels[n]!.length, raw.length)
    const bytes = new Uint8Array(length)
    let [read, written] = [0, 0]
    for (const [n, skip] of skips.entries()) {
      const from = written + skip.from - read
      bytes.set(raw.subarray(read, skip.from), written)
      bytes.set(labels[n]!, from)
      read = skip.to
      written = from + labels[n]!.length
      this.#counts.push({ from, to: written, resumesAt: this.#contextFrom + read })
    }
    bytes.set(raw.subarray(read), written)
    return bytes
  }
}
