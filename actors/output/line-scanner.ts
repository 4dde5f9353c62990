import type { RE2JS } from 're2js'
import type { MatchedLine, OutputLog, Pattern } from '../../machines/contract/output.js'
import { describe, rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import { keptFrom } from './ranges.js'
import { progressIn } from './progress.js'
import { framesOf, renderEachLine } from './terminal.js'
import { decode, startOfCharacter, lineFeed } from './utf8.js'

export interface Matcher {
  /** How much is matched in one turn of the event loop. A longer line is matched in pieces that overlap. */
  stepBytes: number
  matches(line: string): boolean
  /** Where the first match in a line begins, or 0 if there is none. */
  indexIn(this: void, line: string): number
  /** False only if none of the lines matches. One call costs far less than a call for each. */
  mayMatchAny(lines: string): boolean
}

export const overlapBytes = 1024
const longestPattern = 1000
/** A step takes time in proportion to the compiled pattern, which counted repeats can make huge. */
const largestProgram = 2500
/** `\A`, `\z` and `(?-m)` mean one thing in a line and another in a run of lines. */
const anchorsToText = /\\[Az]|\(\?[a-zA-Z]*-/

/** RE2 matches in linear time, so no pattern can hang the host. It is loaded on first use. */
export async function compilePattern(pattern: Pattern): Promise<Matcher> {
  const source = pattern instanceof RegExp ? pattern.source : checked('pattern', pattern, rules.name)
  const { RE2JS } = await import('re2js')
  try {
    if (source.length > longestPattern) throw new RangeError(`it is over ${longestPattern} characters long`)
    const ignoreCase = pattern instanceof RegExp && pattern.ignoreCase ? RE2JS.CASE_INSENSITIVE : 0
    const compiled = compile(RE2JS, source, RE2JS.MULTILINE | ignoreCase, pattern instanceof RegExp)
    if (compiled.programSize() > largestProgram) throw new RangeError('its counted repeats are too large')
    const matches = (text: string): boolean => compiled.test(text)
    const stepBytes = 1024 * Math.max(4, Math.min(64, Math.floor(6400 / compiled.programSize())))
    const indexIn = (line: string): number => {
      const search = compiled.matcher(line)
      return search.find() ? search.start() : 0
    }
    return { stepBytes, matches, indexIn, mayMatchAny: anchorsToText.test(source) ? () => true : matches }
  } catch (cause) {
    const remedy =
      'use RE2 syntax (no look-around or back-references), with a backslash before literal punctuation'
    throw new JobError('invalid-argument', `invalid pattern: ${describe(cause)}; ${remedy}`, { cause })
  }
}

/** The dialects differ, as over `[^]]`. A string is RE2 if it can be, but may borrow JavaScript's `\u2713`. */
function compile(re2: typeof RE2JS, source: string, flags: number, isJavaScript: boolean): RE2JS {
  try {
    return re2.compile(isJavaScript ? re2.translateRegExp(source) : source, flags)
  } catch (error) {
    if (isJavaScript) throw error
    return compile(re2, source, flags, true)
  }
}

/** Finds matching lines in a log that may still be growing, one bounded step at a time. */
export class LineScanner {
  /** Where the next step begins. An unfinished line is matched again when it grows. */
  #offset: number
  #seenTo: number

  constructor(
    readonly matcher: Matcher,
    offset: number,
    /** What lies from here on is not searched. */
    readonly to = Infinity,
  ) {
    this.#offset = this.#seenTo = offset
  }

  isBehind(size: number): boolean {
    return this.#seenTo < Math.min(size, this.to)
  }

  next(log: OutputLog): Iterable<MatchedLine> {
    if (!this.isBehind(log.size)) return []
    const { from, to } = keptFrom(log, this.#offset)
    const keptTo = Math.max(from, Math.min(to, this.to))
    const bytes = log.bytes(from, Math.min(keptTo, from + this.matcher.stepBytes))
    const wholeLines = bytes.lastIndexOf(lineFeed) + 1
    const reachesEnd = from + bytes.length === keptTo
    const length = reachesEnd || wholeLines === 0 ? bytes.length : wholeLines

    this.#seenTo = from + length
    if (!reachesEnd) this.#offset = from + (wholeLines || length - overlapBytes)
    else this.#offset = keptTo < log.size ? keptTo : from + wholeLines
    const start = from === 0 ? 0 : startOfCharacter(bytes)
    const step = bytes.subarray(start, length)
    const isLast = log.ended && this.#seenTo === log.size
    return this.matcher.mayMatchAny(renderEachLine(decode(step, isLast)))
      ? this.#matchingLines(step, from + start, isLast)
      : []
  }

  *#matchingLines(bytes: Uint8Array, offset: number, isLast: boolean): Generator<MatchedLine> {
    for (let start = 0; start < bytes.length;) {
      const lineEnd = bytes.indexOf(lineFeed, start)
      const end = lineEnd === -1 ? bytes.length : lineEnd
      const text = matchIn(bytes.subarray(start, end), this.matcher, isLast || lineEnd !== -1)
      if (text !== undefined)
        yield { text, offset: offset + start, nextOffset: offset + Math.min(end + 1, bytes.length) }
      start = end + 1
    }
  }
}

/** The clean text of what matches in one line. `isWhole` says that no more of the line can follow. */
export function matchIn(line: Uint8Array, matcher: Matcher, isWhole: boolean): string | undefined {
  const found = framesOf(decode(line, isWhole)).filter((frame) => matcher.matches(frame))
  return found.length <= 1 || isProgress(line, found) ? found.at(-1) : found.join('␍\n')
}

/** Of a progress bar only the latest match is given. Of a file whose lines end in a carriage return, every match is. */
function isProgress(line: Uint8Array, frames: string[]): boolean {
  return frames.every((frame) => frame.includes('%')) || progressIn(line, 0).length > 0
}

/** Lets the host's other work run between the steps of a long scan. */
export async function yieldToEventLoop(isNeeded: boolean): Promise<void> {
  if (isNeeded) await new Promise((resolve) => setTimeout(resolve))
}
