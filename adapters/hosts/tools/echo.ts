// Tells what a terminal echoes of the typed text from the program's reply to it.
import type { MatchedLine } from '../../../actors/index.js'
import type { Source } from './shown.js'

export interface Typing {
  typed: string
  /** The size of the output when it was typed. */
  offset: number
  isPaste: boolean
}

const pasteModeOff = '\x1b[?2004l'
const searchedBytes = 1024 * 1024

/** Each typed line is echoed once, alone or after a prompt. The first may be wrapped into pieces. */
export function isEcho(
  source: Source,
  { typed, offset: start, isPaste }: Typing,
  line: MatchedLine,
): boolean {
  const { jobs, id, owner } = source
  const shown = line.text.trim()
  const [first, ...rest] = linesOf(typed)
  if (first === undefined) return false
  if (line.offset <= start) return first.includes(shown) || shown.endsWith(first)

  const maxBytes = Math.min(line.offset - start, searchedBytes)
  if (isPaste) {
    // A line editor may draw a paste several times. It leaves paste mode once it hands the text on.
    const { bytes } = jobs.peekBytes(id, owner, { offset: start, maxBytes: maxBytes + pasteModeOff.length })
    return !Buffer.from(bytes).includes(pasteModeOff) && [first, ...rest].some((one) => shown.endsWith(one))
  }
  const unechoed = [first, ...rest]
  for (const earlier of linesOf(jobs.peek(id, owner, { offset: start, maxBytes }).text)) {
    const index = unechoed.findIndex((one) => earlier.endsWith(one))
    if (index >= 0) unechoed.splice(index, 1)
  }
  // If the first line was not echoed where it was typed, it may be a password, which a reply can end with.
  return unechoed.some((one) => shown === one || (rest.includes(one) && shown.endsWith(one)))
}

function linesOf(text: string): string[] {
  return text
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .filter(Boolean)
}
