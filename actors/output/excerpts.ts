// Ways to choose the part of a log that fits a number of bytes.
import type { ByteRange, OutputLog, OutputPage, OutputText } from '../../machines/contract/output.js'
import { cut, fits, isRenderable, passageAtEdge, type Cut } from './cuts.js'
import { Passage } from './passage.js'
import { overlap, keptFrom } from './ranges.js'
import { byteLength, clipEnd, lineFeed } from './utf8.js'

export const defaultMaxBytes = 1024 * 1024

/** With less room than the longest character, a cut could pass over one without giving it. */
const longestCharacterBytes = 4

/** A smaller page may have no room for a count of frames, so it does not look for any. */
const smallestPageWithCounts = 64

/** Everything from an offset on. If that does not fit, it gives the beginning and the end, and a line on the gap. */
export function excerpt(log: OutputLog, from: number, maxBytes: number): OutputText {
  const { size } = log
  if (from >= size) return { text: '' }
  const first = keptFrom(log, from)
  const beginning = passageAtEdge(log, first.from === from ? first : { from, to: from }, maxBytes, 'start')
  if (beginning.range.to === size && fits(beginning, maxBytes))
    return textOf(cut(beginning, maxBytes, 'start'))

  const room = maxBytes - byteLength(`\n${gapLine({ from: size, to: size })}`)
  if (room < 2 * longestCharacterBytes) return { text: '', omitted: { from, to: size } }
  const head = cut(beginning, Math.floor(room / 2), 'start')
  const rest = room - byteLength(head.text)
  const end = cut(passageAtEdge(log, lastKept(log, head.to), rest, 'end'), rest, 'end')
  if (head.to === end.from) return textOf(head, end)
  const omitted = { from: head.to, to: end.from }
  const lineBreak = head.text === '' || head.text.endsWith('\n') ? '' : '\n'
  return { ...textOf(head, { text: lineBreak + gapLine(omitted) }, end), omitted }
}

/** As much as fits from an offset on. Following `nextOffset` gives all that is kept, once. */
export function page(log: OutputLog, offset: number, maxBytes: number): OutputPage {
  if (offset >= log.size) return { text: '', nextOffset: log.size }
  const range = keptFrom(log, offset)
  if (range.from === offset) {
    const part = startOf(log, range, maxBytes)
    return part.to > offset ? { ...textOf(part), nextOffset: part.to } : oneByte(log, offset, maxBytes)
  }
  const omitted = { from: offset, to: range.from }
  const gap = clipEnd(gapLine(omitted) + lossLine(log, omitted), maxBytes)
  const part = startOf(log, range, maxBytes - byteLength(gap))
  return { ...textOf({ text: gap }, part), nextOffset: part.to, omitted }
}

/** The last lines, or as much of their end as fits. */
export function tail(log: OutputLog, lineCount: number, maxBytes: number): OutputText {
  // A passage may begin inside a line, and inside a run of frames, whose count on the next line is then too low.
  const hasLines = ({ text, hasCounts }: Passage) => startOfLastLines(text, lineCount + Number(hasCounts)) > 0
  const passage = passageAtEdge(log, lastKept(log, 0), maxBytes, 'end', hasLines)
  const lastLines = (text: string) => text.slice(startOfLastLines(text, lineCount))
  const lines = isRenderable(passage, maxBytes) ? lastLines(passage.text) : undefined
  if (lines !== undefined && byteLength(lines) <= maxBytes) {
    const { from } = passage.range
    const isUtf8 = passage.isUtf8(startOfLastRawLines(passage, lines), passage.end)
    const isWhole = from === 0 || hasLines(passage)
    return { ...textOf({ text: lines, isUtf8 }), ...(!isWhole && { omitted: { from: 0, to: from } }) }
  }
  const end = cut(passage, maxBytes, 'end')
  const text = lastLines(end.text)
  return { ...textOf({ ...end, text }), ...(text === end.text && { omitted: { from: 0, to: end.from } }) }
}

function startOf(log: OutputLog, { from, to }: ByteRange, maxBytes: number): Cut {
  const range = { from, to: maxBytes < smallestPageWithCounts ? Math.min(to, from + maxBytes) : to }
  return cut(passageAtEdge(log, range, maxBytes, 'start'), maxBytes, 'start')
}

/** A page must advance, even if the next byte completes more text than it has room for. */
function oneByte(log: OutputLog, from: number, maxBytes: number): OutputPage {
  const range = { from, to: from + 1 }
  const part = cut(new Passage(log, range), Infinity, 'start')
  const text = clipEnd(part.text, maxBytes)
  return { ...textOf({ ...part, text }), nextOffset: range.to, ...(text !== part.text && { omitted: range }) }
}

function textOf(...parts: { text: string; isUtf8?: boolean }[]): OutputText {
  const text = parts.map((part) => part.text).join('')
  return parts.some(({ isUtf8 }) => isUtf8 === false) ? { text, notUtf8: true } : { text }
}

/** Where the bytes of the last lines begin, or earlier if some of those lines are frames. */
function startOfLastRawLines({ bytes, start, end }: Passage, lines: string): number {
  let at = end
  for (let left = lines.split('\n').length; left > 0 && at >= start; left--) {
    at = bytes.subarray(0, at).lastIndexOf(lineFeed)
  }
  return Math.max(start, at + 1)
}

function lastKept(log: OutputLog, notBefore: number): ByteRange {
  const last = log.kept().at(-1)
  return { from: Math.max(notBefore, last?.to === log.size ? last.from : log.size), to: log.size }
}

function startOfLastLines(text: string, lineCount: number): number {
  let start = text.length
  for (let found = 0; found < lineCount && start > 0; found++) {
    start = start < 2 ? 0 : text.lastIndexOf('\n', start - 2) + 1
  }
  return start
}

function gapLine({ from, to }: ByteRange): string {
  return `[… bytes ${from} to ${to} left out …]\n`
}

/** Why bytes in the range are gone, unless that is the log's own cap. */
export function lossLine({ loss }: OutputLog, range: ByteRange): string {
  return loss && overlap(loss, range) ? `[bytes ${loss.from} to ${loss.to} are gone: ${loss.reason}]\n` : ''
}
