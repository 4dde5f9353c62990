import type { ByteRange, OutputLog } from '../../machines/contract/output.js'
import { render } from './terminal.js'
import { decode, startOfCharacter } from './utf8.js'

export const lineFeed = 0x0a
const carriageReturn = 0x0d

/** How far back a read looks for the start of a character, an escape sequence or a rewritten line. */
const contextBytes = 16 * 1024

/** The kept bytes that come next at `offset`, or an empty range at the end. */
export function keptFrom(log: OutputLog, offset: number): ByteRange {
  const range = log.kept().find(({ to }) => to > offset)
  return range ? { from: Math.max(offset, range.from), to: range.to } : { from: log.size, to: log.size }
}

/**
 * What a kept range adds to the screen: the difference between the text before it and the text after it. So a
 * range may begin or end anywhere and readers need no state. A line that was rewritten is given again, whole.
 */
export function textBetween(log: OutputLog, from: number, to: number): string {
  if (from >= to) return ''
  const keptStart = log.kept().findLast((range) => range.from <= from)?.from ?? from
  const start = Math.max(keptStart, from - contextBytes)
  const bytes = log.bytes(start, to)
  const seen = from - start
  const anchor = start === 0 ? 0 : findAnchor(bytes, seen)

  const before = render(decode(bytes.subarray(anchor, seen), false))
  const after = render(decode(bytes.subarray(anchor), log.ended && to === log.size))
  if (after.startsWith(before)) return after.slice(before.length)
  let same = 0
  while (before[same] === after[same]) same++
  return after.slice(after.slice(0, same).lastIndexOf('\n') + 1)
}

/** The earliest place where the cursor is known to be at the left edge, or failing that a character's start. */
function findAnchor(bytes: Uint8Array, seen: number): number {
  const edge = bytes.subarray(0, seen).findIndex((byte) => byte === lineFeed || byte === carriageReturn)
  return edge === -1 ? startOfCharacter(bytes) : edge + 1
}
