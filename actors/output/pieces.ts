// A log in pieces that end with a line, for a viewer that shows some of them and goes on in either direction.
import type { ByteRange, OutputLog } from '../../machines/contract/output.js'
import type { ColourChange } from './colours.js'
import { passageAtEdge, rangeAtEdge, type Side } from './cuts.js'
import { Passage } from './passage.js'
import { keptFrom } from './ranges.js'
import { lineFeed } from './utf8.js'

export interface Piece extends ByteRange {
  /** As every read gives it. */
  text: string
  colours?: ColourChange[]
  /** These bytes are no longer kept. */
  isGap?: true
  /** It is the last line, and may still change. To go on, read from its beginning again. */
  isUnfinished?: true
}

interface Options {
  withColours?: boolean
}

const usualBytes = 32 * 1024
/** Only a longer line is divided between pieces. A run of progress frames counts as the little that is shown of it. */
const longestLineBytes = 256 * 1024

/** The piece that begins at an offset, if there is one. An unfinished line after it comes as a second piece. */
export function piecesFrom(log: OutputLog, offset: number, options: Options = {}): Piece[] {
  if (offset >= log.size) return []
  const kept = keptFrom(log, offset)
  return kept.from > offset ? [gap(offset, kept.from)] : piecesAtEdge(log, kept, 'start', options)
}

/** The same for the piece that ends at an offset. */
export function piecesBefore(log: OutputLog, offset: number, options: Options = {}): Piece[] {
  const to = Math.min(offset, log.size)
  if (to === 0) return []
  const kept = log.kept().findLast(({ from }) => from < to) ?? { from: 0, to: 0 }
  return kept.to < to ? [gap(kept.to, to)] : piecesAtEdge(log, { from: kept.from, to }, 'end', options)
}

const gap = (from: number, to: number): Piece => ({ from, to, text: '', isGap: true })

function piecesAtEdge(log: OutputLog, range: ByteRange, side: Side, { withColours }: Options): Piece[] {
  let part = linesAtEdge(log, range, side, usualBytes)
  if (!part.isWhole) part = linesAtEdge(log, range, side, longestLineBytes)
  const { passage, from, to } = part
  const piece = (start: number, end: number): Piece => {
    const text = passage.textBetween(start, end)
    const colours = withColours && { colours: passage.coloursBetween(start, end, text) }
    return { from: passage.offsetOf(start), to: passage.offsetOf(end), text, ...colours }
  }
  const lastLine = Math.max(from, passage.bytes.lastIndexOf(lineFeed, to - 1) + 1)
  if (log.ended || passage.offsetOf(to) < log.size || lastLine === to) return [piece(from, to)]
  const unfinished: Piece = { ...piece(lastLine, to), isUnfinished: true }
  return lastLine > from ? [piece(from, lastLine), unfinished] : [unfinished]
}

/** The indexes in a passage of the whole lines that fit, or if there is none, of as much of one line as fits. */
function linesAtEdge(log: OutputLog, range: ByteRange, side: Side, maxBytes: number) {
  let passage = new Passage(log, rangeAtEdge(range, maxBytes, side))
  // Counts leave room for more.
  if (passage.hasCounts) passage = passageAtEdge(log, range, maxBytes, side)
  const { bytes, start, end } = passage
  const { from, to } = rangeAtEdge({ from: start, to: end }, maxBytes, side)
  const isAll = to - from === end - start && passage.range.to - passage.range.from === range.to - range.from
  if (isAll) return { passage, from, to, isWhole: true }
  if (side === 'start') {
    const length = bytes.subarray(from, to).lastIndexOf(lineFeed) + 1
    return {
      passage,
      from,
      to: length ? from + length : passage.outsideCounts(to, 'from'),
      isWhole: length > 0,
    }
  }
  const skipped = bytes.subarray(from, to - 1).indexOf(lineFeed) + 1
  return {
    passage,
    from: skipped ? from + skipped : passage.outsideCounts(from, 'to'),
    to,
    isWhole: skipped > 0,
  }
}
