/* oxlint-disable no-control-regex -- control characters are this file's subject */
// Output as text. A frame is what is printed between two moves of the cursor. Each frame gets a line of its own, so
// more output only ever adds to the text, and nothing is overwritten.
import { replaceAround, type ColourChange, type Replacer } from './colours.js'

const control = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/

// No sequence spans a line feed, which makes that a safe place to start reading. One that is never terminated is no
// sequence, and is shown. Some terminals' reset of the colours ends in a shift-in.
const sequenceOrControl =
  /\x1b(?:\[[0-?]*[ -/]*[@-~]\x0f?|[\]PX^_][^\x07\b\x1b\r\n]*(?:\x07|\x1b\\)|[#%()*+][0-~]|[78=>DEM\\c])|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]/g
const unfinishedSequence = /\x1b(?:\[[0-?]{0,64}[ -/]?|[#%()*+])?$/
const unfinishedString = /\x1b[\]PX^_][^\x07\b\x1b\r\n]{0,2048}\x1b?$/
const endsFrame = /^\x1b(?:\[(?:[\d;]*[ABD-Hdf]|[12]K|[1-3]J|u)|[8DEMc])/
const movesRight = /^\x1b\[\d*C/

/** Bold and underlined letters, as `man` writes them. */
const overstrike = /_\x08(?=[^\0- ])|(?<=([^\0- ]))\x08(?:\1|_)/gu

/** Blanks between two moves only erase a frame. `standIn` has already made each sequence that moves a bare escape. */
const moves = /[\r\b\x1b](?:[\r\b\x1b \t]*[\r\b\x1b])?[ \t]*/g

/** How much of a frame is repeated in the next, so that a long line of backspaces takes linear time. */
const widestFrame = 200

/**
 * The text for a reader. Unless the output has `ended`, a sequence that is cut off waits for its rest. `colours` are
 * moved from their places in `raw` to their places in the text.
 */
export function readable(raw: string, ended: boolean, colours?: ColourChange[]): string {
  if (!control.test(raw)) return raw
  return lineByFrame(
    ended ? raw : raw.replace(unfinishedString, '').replace(unfinishedSequence, ''),
    markOf,
    colours,
  )
}

/** For patterns: every frame, unmarked. One that follows backspaces comes with the text that stayed to its left. */
export function framesOf(raw: string): string[] {
  if (!control.test(raw)) return raw.split('\n')
  let left = ''
  return lineByFrame(raw.replace(unfinishedSequence, ''), netBackspaces)
    .split('\n')
    .map((marked) => {
      const steps = marked.includes('\b') ? marked.length - marked.indexOf('\b') : 0
      const frame = left + marked.slice(0, marked.length - steps)
      left = steps > 0 ? Array.from(frame).slice(-widestFrame, -steps).join('') : ''
      return frame
    })
}

/** Every frame of every line, each on a line of its own. */
export function renderEachLine(raw: string): string {
  return control.test(raw) ? framesOf(raw).join('\n') : raw
}

function lineByFrame(raw: string, mark: (move: string) => string, colours?: ColourChange[]): string {
  const replace = (text: string, pattern: RegExp, by: Replacer) =>
    colours ? replaceAround(colours, text, pattern, by) : text.replace(pattern, by)
  const remove = (text: string, pattern: RegExp) =>
    colours ? replaceAround(colours, text, pattern, () => '') : text.replace(pattern, '')
  let text = remove(replace(raw, sequenceOrControl, standIn), /\r(?=\n)/g)
  if (text.includes('\b')) text = remove(text, overstrike)
  return replace(text, moves, (move, at) => {
    if ((text[at + move.length] ?? '\n') === '\n') return ''
    const indent = move.slice(
      Math.max(move.lastIndexOf('\r'), move.lastIndexOf('\b'), move.lastIndexOf('\x1b')) + 1,
    )
    return (text[at - 1] ?? '\n') === '\n' ? indent : `${mark(move)}\n${indent}`
  })
}

function standIn(found: string): string {
  if (found.length === 1) return pictureOf(found.charCodeAt(0))
  if (endsFrame.test(found)) return '\x1b'
  return movesRight.test(found) ? ' ' : ''
}

/** Unicode has a picture for each control character of ASCII, such as ␀, and none for the others. */
function pictureOf(code: number): string {
  if (code < 0x20) return String.fromCharCode(0x2400 + code)
  return code === 0x7f ? '␡' : `\\x${code.toString(16)}`
}

/** A carriage return or a backspace may be a stray one in data, so it must not pass for a line feed. */
function markOf(move: string): string {
  return move.includes('\x1b') ? '' : pictureOf(move.charCodeAt(0))
}

/** A blank between two backspaces undoes one of them. */
function netBackspaces(move: string): string {
  if (move.includes('\r') || move.includes('\x1b')) return ''
  const steps = move.trimEnd()
  return '\b'.repeat(Math.max(0, 2 * steps.replaceAll(' ', '').length - steps.length))
}
