/** A pattern that matches the text and nothing else. */
export const literal = (text: string): string => text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')

/** The indexes at which the wanted text begins in a text, in any case. The last may go on in what `follows`. */
export function occurrences(wanted: string, text: string, follows = ''): number[] {
  if (wanted === '') return []
  const matches = (text + follows.slice(0, wanted.length - 1)).matchAll(new RegExp(literal(wanted), 'gi'))
  return Array.from(matches, ({ index }) => index)
}
