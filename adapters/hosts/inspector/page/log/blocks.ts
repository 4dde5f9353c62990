// Output in pieces that end with a line, so that each can be shown by itself.
import { coloursAfter } from './text.js'

export interface Block {
  readonly from: number
  readonly to: number
  /** Absent for output that is no longer kept. */
  readonly bytes?: Uint8Array
  /** The sequences that set the colours with which it begins. */
  readonly colours: string
  /** Its last line is a progress frame, which the next block draws over. */
  readonly isOverdrawn?: boolean
  /** What it costs to show, in bytes. A line counts as much as a few dozen. */
  readonly weight: number
}

export const lineFeed = 0x0a
const carriageReturn = 0x0d
const longestLine = 32 * 1024

export const gap = (from: number, to: number): Block => ({ from, to, colours: '', weight: 200 })

export const isUnfinished = (block: Block): boolean => !!block.bytes && block.bytes.at(-1) !== lineFeed

/** The whole lines, and then the unfinished one, which is broken up if it is very long. */
export function blocksOf(from: number, bytes: Uint8Array, colours: string): Block[] {
  if (bytes.length === 0) return []
  let end = bytes.lastIndexOf(lineFeed) + 1
  let isOverdrawn = false
  if (end === 0 && bytes.length > longestLine) {
    end = bytes.lastIndexOf(carriageReturn, -64) + 1
    isOverdrawn = end > 0
    end ||= bytes.findLastIndex((byte) => (byte & 0xc0) !== 0x80)
  }
  const part = bytes.slice(0, end > 0 ? end : undefined)
  const weight = 200 + part.length + 40 * linesIn(part)
  const block = { from, to: from + part.length, bytes: part, colours, isOverdrawn, weight }
  return [block, ...blocksOf(block.to, bytes.subarray(part.length), coloursAfter(block))]
}

export function linesIn(bytes: Uint8Array): number {
  let lines = 0
  for (let at = bytes.indexOf(lineFeed); at !== -1; at = bytes.indexOf(lineFeed, at + 1)) lines++
  return lines
}

/** Adds bytes that begin at `from`, after a gap if that is past `to`. An unfinished line is replaced. */
export function extend(blocks: Block[], to: number, from: number, bytes: Uint8Array): void {
  if (from > to) blocks.push(gap(to, from))
  if (bytes.length === 0) return
  const last = blocks.at(-1)
  if (!last || !isUnfinished(last)) return void blocks.push(...blocksOf(from, bytes, coloursAfter(last)))
  const joined = new Uint8Array(last.bytes!.length + bytes.length)
  joined.set(last.bytes!)
  joined.set(bytes, last.bytes!.length)
  blocks.splice(-1, 1, ...blocksOf(last.from, joined, last.colours))
}
