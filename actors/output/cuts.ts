// Works out how much of the start or the end of a range of output fits in a number of bytes, once it is text.
import type { ByteRange, OutputLog } from '../../machines/contract/output.js'
import { Passage } from './passage.js'
import { byteLength, lineFeed } from './utf8.js'

export type Side = 'start' | 'end'

export interface Cut extends ByteRange {
  text: string
  isUtf8: boolean
}

/** The most that is searched for progress frames from one end, which bounds how long a read blocks the host. */
const mostSearchedBytes = 16 * 1024 * 1024
/** A log that is still growing is read again and again, so its search ends at about whichever limit comes first. */
const mostSearchedWhileLive = { bytes: 1024 * 1024, frames: 16_000 }
/** Escape sequences shrink, so this much beyond the budget is rendered in the hope that it fits. */
const shrinkableBytes = 1024 * 1024
/** Text this far over the budget may yet turn out to be overwritten. */
const overwritableBytes = 8 * 1024

/** One end of a range, widened until it holds more text than fits, or until `isEnough`. */
export function passageAtEdge(
  log: OutputLog,
  { from, to }: ByteRange,
  maxBytes: number,
  side: Side,
  isEnough?: (passage: Passage) => boolean,
): Passage {
  const ampleBytes = maxBytes + 2 * overwritableBytes
  let widest = Math.min(
    to - from,
    Math.max(log.ended ? mostSearchedBytes : mostSearchedWhileLive.bytes, ampleBytes),
  )
  for (let span = isEnough ? 4096 : ampleBytes; ;) {
    // A step that ends just short of the widest would be work done twice.
    if (span * 1.5 > widest) span = widest
    const passage = new Passage(log, rangeAtEdge({ from, to }, span, side))
    if (span === widest || !fits(passage, maxBytes + overwritableBytes) || isEnough?.(passage)) return passage
    if (!log.ended) {
      const affordable = Math.floor((span * mostSearchedWhileLive.frames) / passage.countedFrames)
      widest = Math.min(widest, Math.max(affordable, ampleBytes))
      if (span >= widest) return passage
    }
    span *= passage.hasCounts ? 8 : 2
  }
}

export function rangeAtEdge({ from, to }: ByteRange, length: number, side: Side): ByteRange {
  return side === 'start'
    ? { from, to: Math.min(to, from + length) }
    : { from: Math.max(from, to - length), to }
}

export function fits(passage: Passage, maxBytes: number): boolean {
  return isRenderable(passage, maxBytes) && byteLength(passage.text) <= maxBytes
}

export function isRenderable({ start, end }: Passage, maxBytes: number): boolean {
  return end - start <= maxBytes + shrinkableBytes
}

/** As much of one side as fits, which may be nothing. It is cut between lines, unless that would lose half of it. */
export function cut(passage: Passage, maxBytes: number, side: Side): Cut {
  const { start, end } = passage
  if (fits(passage, maxBytes)) return cutOf(passage, start, end, passage.text)
  // Text can outgrow its bytes: an invalid byte or a control character becomes three.
  for (let span = Math.min(end - start, maxBytes), tries = 0; ; tries++) {
    const { from, to } = side === 'start' ? firstLines(passage, span) : lastLines(passage, span)
    const text = passage.textBetween(from, to)
    const size = byteLength(text)
    if (size <= maxBytes) return cutOf(passage, from, to, text)
    span = Math.floor((to - from) * (tries < 3 ? maxBytes / size : 0.5))
  }
}

function cutOf(passage: Passage, from: number, to: number, text: string): Cut {
  return { from: passage.offsetOf(from), to: passage.offsetOf(to), text, isUtf8: passage.isUtf8(from, to) }
}

function firstLines(passage: Passage, span: number): ByteRange {
  const { bytes, start } = passage
  const length = bytes.subarray(start, start + span).lastIndexOf(lineFeed) + 1
  return { from: start, to: passage.outsideCounts(start + (length > span / 2 ? length : span), 'from') }
}

function lastLines(passage: Passage, span: number): ByteRange {
  const { bytes, start, end } = passage
  const skipped = end - span > start ? bytes.subarray(end - span - 1).indexOf(lineFeed) : 0
  const from = end - span + (skipped >= 0 && skipped < span / 2 ? skipped : 0)
  return { from: passage.outsideCounts(from, 'to'), to: end }
}
