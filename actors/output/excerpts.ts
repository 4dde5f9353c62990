// Ways to choose the part of a log that fits a number of bytes.
import type { ByteRange, OutputLog, OutputPage, OutputText } from '../../machines/contract/output.js'
import { keptFrom, lineFeed, textBetween } from './text-between.js'
import { byteLength, clipEnd, clipStart } from './utf8.js'

export const defaultMaxBytes = 1024 * 1024

/** Escape sequences and progress frames shrink, so this much is rendered in the hope that it fits. */
const hopefulBytes = 1024 * 1024

/** With less room than the longest character, a cut could pass over one without giving it. */
const characterBytes = 4

interface Cut extends ByteRange {
  text: string
}

/** Everything from an offset on, or else its beginning and its end. */
export function excerpt(log: OutputLog, from: number, maxBytes: number): OutputText {
  const { size } = log
  if (from >= size) return { text: '' }
  const first = keptFrom(log, from)
  if (first.from === from && first.to === size && size - from <= Math.max(maxBytes, hopefulBytes)) {
    const text = textBetween(log, from, size)
    if (byteLength(text) <= maxBytes) return { text }
  }

  const room = maxBytes - byteLength(`\n${gapLine({ from: size, to: size })}`)
  if (room < 2 * characterBytes) return { text: '', omitted: { from, to: size } }
  const head = cut(log, first.from === from ? first : { from, to: from }, Math.floor(room / 2), 'start')
  const end = cut(log, lastKept(log, head.to), room - byteLength(head.text), 'end')
  if (head.to === end.from) return { text: head.text + end.text }
  const omitted = { from: head.to, to: end.from }
  const lineBreak = head.text === '' || head.text.endsWith('\n') ? '' : '\n'
  return { text: head.text + lineBreak + gapLine(omitted) + end.text, omitted }
}

/** As much as fits from an offset on. Following `nextOffset` gives all that is kept, once. */
export function page(log: OutputLog, offset: number, maxBytes: number): OutputPage {
  if (offset >= log.size) return { text: '', nextOffset: log.size }
  const range = keptFrom(log, offset)
  if (range.from === offset) {
    const { text, to } = cut(log, range, maxBytes, 'start')
    return { text, nextOffset: to }
  }
  const omitted = { from: offset, to: range.from }
  const gap = clipEnd(gapLine(omitted), maxBytes)
  const room = maxBytes - byteLength(gap)
  const { text, to } = room < characterBytes ? { text: '', to: range.from } : cut(log, range, room, 'start')
  return { text: gap + text, nextOffset: to, omitted }
}

/** The last lines, or as much of their end as fits. */
export function tail(log: OutputLog, lineCount: number, maxBytes: number): OutputText {
  const range = lastKept(log, 0)
  for (let span = 4096; ; span *= 4) {
    const from = Math.max(range.from, range.to - span)
    const text = textBetween(log, from, range.to)
    const start = startOfLastLines(text, lineCount)
    const lines = text.slice(start)
    const fits = byteLength(lines) <= maxBytes
    if (fits && (start > 0 || from === 0)) return { text: lines }
    if (fits && from > range.from && span < Math.max(maxBytes, hopefulBytes)) continue
    const end = fits ? { text: lines, from } : cut(log, range, maxBytes, 'end')
    return { text: end.text.slice(startOfLastLines(end.text, lineCount)), omitted: { from: 0, to: end.from } }
  }
}

/** The start or the end of a kept range, as long as fits, and in whole lines unless that would halve it. */
function cut(log: OutputLog, range: ByteRange, maxBytes: number, side: 'start' | 'end'): Cut {
  let span = Math.min(range.to - range.from, maxBytes)
  // Text can outgrow its bytes: an invalid byte becomes three, and a rewritten line is given whole.
  for (let tries = 3; ; tries--) {
    const { from, to } = side === 'start' ? firstLines(log, range, span) : lastLines(log, range, span)
    const text = textBetween(log, from, to)
    const excess = byteLength(text) / maxBytes
    if (!(excess > 1)) return { from, to, text }
    if (tries === 0) return { from, to, text: (side === 'start' ? clipEnd : clipStart)(text, maxBytes) }
    span = Math.max(1, Math.floor((to - from) / excess) - 3)
  }
}

function firstLines(log: OutputLog, { from, to }: ByteRange, span: number): ByteRange {
  const length = from + span < to ? log.bytes(from, from + span).lastIndexOf(lineFeed) + 1 : span
  return { from, to: from + (length > span / 2 ? length : span) }
}

function lastLines(log: OutputLog, { from, to }: ByteRange, span: number): ByteRange {
  const skipped = to - span > from ? log.bytes(to - span - 1, to).indexOf(lineFeed) : 0
  return { from: to - span + (skipped >= 0 && skipped < span / 2 ? skipped : 0), to }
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
