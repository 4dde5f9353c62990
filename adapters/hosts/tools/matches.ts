// How the lines that a filter found are put before the model.
import type { JobSearch, MatchedLine } from '../../../actors/index.js'
import { bytesOf, clip } from '../../text/wording.js'
import { linesBefore, linesFrom, type Line } from './neighbours.js'
import type { Source } from './shown.js'

export interface Matches extends Pick<JobSearch, 'lines' | 'nextOffset' | 'droppedBytes'> {
  /** How many lines to give on either side of each. */
  context: number
  /** Where in a line's text the match begins. */
  indexIn(this: void, text: string): number
}

/** Of a longer line, only the part round the match is given. */
const longestLineBytes = 1000
const partBytes = 400

/** As many matches as fit. `filtered` says that the search goes on at `nextOffset`, rather than the output. */
export function fitMatches(source: Source, matches: Matches, maxBytes: number) {
  const { lines, context, droppedBytes } = matches
  let text = droppedBytes > 0 ? `(${droppedBytes} dropped bytes were not searched)\n` : ''
  const empty = '(no matching lines)'
  if (lines.length === 0) return { text: text && text + empty, nextOffset: undefined, empty }

  let shownTo = 0
  for (const [index, match] of lines.entries()) {
    const marked = { ...match, text: withOffset(match, matches, maxBytes) }
    const group = [
      ...linesBefore(source, match.offset, context, shownTo),
      marked,
      ...linesFrom(source, match.nextOffset, context, lines[index + 1]?.offset ?? matches.nextOffset),
    ]
    const separator = context > 0 && index > 0 && group[0]!.offset > shownTo ? '--\n' : ''
    const room = maxBytes - bytesOf(text + separator)
    if (index === 0) narrow(group, marked, room)
    const words = group.map((line) => `${line.text}\n`).join('')
    if (bytesOf(words) > room) {
      // The filter would only stop at a first line again, so the hint leads to a plain page.
      const filtered = index > 0
      return {
        text: filtered ? text : text + clip(match.text, room - 1),
        nextOffset: match.offset,
        empty,
        filtered,
      }
    }
    text += separator + words
    shownTo = group.at(-1)!.nextOffset
    source.shown.add(group[0]!.offset, shownTo)
  }
  return { text, nextOffset: matches.nextOffset, empty, filtered: true }
}

/** The offset comes last, so that a mark on the next line still points at the right column. */
function withOffset({ text, offset }: MatchedLine, { indexIn }: Matches, maxBytes: number): string {
  if (bytesOf(text) <= Math.min(longestLineBytes, maxBytes)) return `${text} [offset ${offset}]`
  const room = Math.min(partBytes, Math.floor(maxBytes / 4))
  const index = indexIn(text)
  // A character takes up to 4 bytes, so the match begins within the room.
  const lead = Array.from(text.slice(Math.max(0, index - room), index)).slice(-Math.ceil(room / 6))
  const start = index - lead.join('').length
  const part = (start > 0 ? '…' : '') + clip(text.slice(start), room)
  return `${part} [part of a long line, near offset ${offset + bytesOf(text.slice(0, start))}]`
}

/** Drops the lines that are farthest from the match until the rest fit. */
function narrow(group: Line[], match: Line, maxBytes: number): void {
  let bytes = group.reduce((sum, line) => sum + bytesOf(line.text) + 1, 0)
  while (bytes > maxBytes && group.length > 1) {
    const dropped = group.indexOf(match) >= (group.length - 1) / 2 ? group.shift() : group.pop()
    bytes -= bytesOf(dropped!.text) + 1
  }
}
