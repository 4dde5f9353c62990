// A program that redraws part of a terminal prints lines that are not results, such as `Tests 0 passed` while the tests
// still run. A line counts only once it has settled, and only if it was not erased.
import type { MatchedLine, OutputLog } from '../../machines/contract/output.js'
import { withoutErasedFrames } from '../output/frames.js'
import { matchIn, type Matcher } from '../output/line-scanner.js'
import { keptFrom } from '../output/ranges.js'
import { decode, lineFeed } from '../output/utf8.js'
import type { JobRecord } from '../state/records.js'

/** Programs redraw at least once a second, to keep a clock or a spinner going. */
const settleMs = 1500
/** What is redrawn fits on a screen, so its erasure comes within this many bytes. */
const screenBytes = 16 * 1024

/** Hiding the cursor, beginning a frame, or moving the cursor up. */
// oxlint-disable-next-line no-control-regex -- these are escape sequences
const redrawing = /\x1b\[(?:\?25l|\?2026h|\d*[AF])/

/** Judges the lines of one job. */
export class Settling {
  #redraws = false
  #searchedTo = 0

  constructor(
    readonly job: JobRecord,
    readonly log: () => OutputLog,
  ) {}

  /** How much longer the line could be erased. Lines of a program that never redraws have settled at once. */
  msLeft(line: MatchedLine, now: number): number {
    if (!this.job.live || !this.#redrawsNear(line)) return 0
    return Math.max(0, (this.job.output?.writtenAt(line.nextOffset - 1) ?? -Infinity) + settleMs - now)
  }

  /** The line, if what is left of it still matches. */
  unlessErased(line: MatchedLine, matcher: Matcher): MatchedLine | undefined {
    const log = this.log()
    const { offset, nextOffset } = line
    const bytes = log.bytes(
      offset,
      Math.min(keptFrom(log, offset).to, nextOffset + (this.#redrawsNear(line) ? screenBytes : 0)),
    )
    const left = withoutErasedFrames(bytes)
    if (left === bytes) return line
    const end = nextOffset - offset
    const text = matchIn(left.subarray(0, left[end - 1] === lineFeed ? end - 1 : end), matcher, true)
    return text === undefined ? undefined : { ...line, text }
  }

  /** It looks at the start of the output, where a program hides the cursor, and round the line. */
  #redrawsNear({ offset, nextOffset }: MatchedLine): boolean {
    const log = this.log()
    const shows = (from: number, to: number) => {
      const kept = keptFrom(log, Math.max(0, from))
      return kept.from < to && redrawing.test(decode(log.bytes(kept.from, Math.min(kept.to, to)), true))
    }
    const to = Math.min(log.size, nextOffset + screenBytes)
    // A few bytes are searched twice, in case a sequence was cut in two.
    const searchedTo = this.#searchedTo - 8
    this.#redraws ||=
      shows(searchedTo, Math.min(to, screenBytes)) || shows(Math.max(searchedTo, offset - screenBytes), to)
    this.#searchedTo = Math.max(this.#searchedTo, to)
    return this.#redraws
  }
}
