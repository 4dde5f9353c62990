/* oxlint-disable no-control-regex -- control characters are this file's subject */
// Colours are kept beside the text and never in it, so the text is the same with them and without.

/** From index `at` of a text on, the codes of one sequence apply, such as `1;31` for bold and red. */
export type ColourChange = [at: number, codes: string]

export type Replacer = (found: string, at: number) => string

const colourSequence = /\x1b\[([\d;]*)m/g
const reset = /^0*(?:;|$)/
/** A program that never resets its colours would otherwise have all of them repeated. */
const mostCarried = 32

export function colourChangesIn(raw: string): ColourChange[] {
  return Array.from(raw.matchAll(colourSequence), ({ index, 1: codes }) => [index, codes!])
}

/** Replaces each match, and moves the changes so that each stays before the same character. */
export function replaceAround(changes: ColourChange[], text: string, pattern: RegExp, by: Replacer): string {
  let [next, shift] = [0, 0]
  const result = text.replace(pattern, (found: string, ...groupsAndPlace: unknown[]) => {
    const at = groupsAndPlace.at(-2) as number
    const replacement = by(found, at)
    for (; next < changes.length && changes[next]![0] < at + found.length; next++) {
      changes[next]![0] = shift + Math.min(changes[next]![0], at + replacement.length)
    }
    shift += replacement.length - found.length
    return replacement
  })
  for (; next < changes.length; next++) changes[next]![0] += shift
  return result
}

/** The changes for the text from `start` on. Those before it that still apply come first. */
export function changesFrom(changes: ColourChange[], start: number): ColourChange[] {
  const earlier = changes.filter(([at]) => at <= start)
  const lastReset = earlier.findLastIndex(([, codes]) => reset.test(codes))
  return changes
    .slice(Math.max(0, lastReset, earlier.length - mostCarried))
    .map(([at, codes]) => [Math.max(0, at - start), codes])
}
