// The lines on either side of a place in a job's output, as clean text. They stop at a gap in the log.
import { rendered } from '../../text/rendered.js'
import { clip } from '../../text/wording.js'
import type { Source } from './shown.js'

export interface Line {
  /** Without its line feed. That of a long line is only its start. */
  text: string
  offset: number
  nextOffset: number
}

const lineFeed = 0x0a
const longestLineBytes = 500
/** How far from the place a line may lie. */
const reachBytes = 32 * 1024

/** Up to `count` lines that end at `offset`, and begin no earlier than `from`. */
export function linesBefore(source: Source, offset: number, count: number, from = 0): Line[] {
  const start = Math.max(from, offset - reachBytes)
  if (count === 0 || start >= offset) return []
  const kept = source.jobs.peekBytes(source.id, source.owner, { offset: start, maxBytes: offset - start })
  if (kept.offset >= offset) return []
  const keptTo = kept.offset + kept.bytes.length
  if (keptTo < offset) return keptTo > start ? linesBefore(source, offset, count, keptTo) : []
  const bytes = kept.bytes.subarray(0, offset - kept.offset)
  let at = bytes.length
  for (let found = 0; found < count && at > 0; found++) {
    at = bytes.subarray(0, at - 1).lastIndexOf(lineFeed) + 1
  }
  return linesIn(bytes.subarray(at), kept.offset + at, count)
}

/** Up to `count` lines that begin at `offset`, and end no later than `to`. */
export function linesFrom(source: Source, offset: number, count: number, to = Infinity): Line[] {
  const maxBytes = Math.min(to - offset, reachBytes)
  if (count === 0 || maxBytes <= 0) return []
  const kept = source.jobs.peekBytes(source.id, source.owner, { offset, maxBytes })
  return kept.offset === offset ? linesIn(kept.bytes, offset, count) : []
}

function linesIn(bytes: Uint8Array, offset: number, count: number): Line[] {
  const found: Line[] = []
  for (let start = 0; start < bytes.length && found.length < count;) {
    const end = bytes.indexOf(lineFeed, start) + 1 || bytes.length
    const text = clip(rendered(bytes.subarray(start, end)).replace(/\n$/, ''), longestLineBytes)
    found.push({ text, offset: offset + start, nextOffset: offset + end })
    start = end
  }
  return found
}
