// Models write patterns as JavaScript does, as grep does, or as the plain text that they expect to see.
import { attempt } from '../../flow/attempt.js'
import { oneLine } from '../../text/wording.js'

export interface Reading {
  /** In RE2 syntax. */
  pattern: string
  /** For the answer, if the pattern was not read as it stood. */
  notes: string[]
}

/** A longer pattern is the registry's to refuse, and rewriting one may double it. */
const longestRewritten = 300

const onlyInExpressions = /[\\|]|\(\?|\.[*+]|[\])][*+?{]|^\^|\$$/
const slashed = /^\/((?:[^/\\]|\\.)+)\/([gimsu]*)$/
/** A tag such as `[vite]` stands apart from letters, and no quantifier follows it. */
const bracketed = /(?<![\\\p{L}[])\[([\p{L}\p{N}][\p{L}\p{N} _./:!@-]+)\](?![\p{L}*+?{[]|\\[dw])/gu
/** Without a choice or a quantifier, a group of plain words has no use. */
const parenthesised = /(?<!\\)\(([\p{L}\p{N}][\p{L}\p{N} _./:,-]*)\)(?![*+?{])/gu

export function readPattern(typed: string): Reading {
  if (typed.length > longestRewritten) return { pattern: typed, notes: [] }
  const reading = (pattern: string, how: string): Reading => ({
    pattern,
    notes: pattern === typed ? [] : [`(pattern read as ${oneLine(how, 400)})`],
  })
  const asExpression = (pattern: string) => reading(pattern, `the regular expression ${pattern}`)

  const [, source, flags] = slashed.exec(typed) ?? []
  if (source) return asExpression(flags!.includes('i') ? `(?i)${source}` : source)

  const expression = fromGrep(typed).replace(bracketed, (whole, inside: string) =>
    isCharacterClass(inside) ? whole : escaped(whole),
  )
  if (onlyInExpressions.test(typed) || !/[\p{L}\p{N}]/u.test(typed)) {
    return asExpression(expression.replace(parenthesised, '\\(?$1\\)?'))
  }
  if (expression !== typed || !attempt(() => new RegExp(typed))) {
    return reading(escaped(typed), `the text "${typed}"`)
  }
  if (!/[(?+*$^]/.test(typed)) return asExpression(typed)
  return reading(`${escaped(typed)}|${typed}`, `the text "${typed}", or as a regular expression`)
}

/** In grep's basic syntax `\|` is a choice, and a backslash swaps the meaning of brackets and quantifiers. */
function fromGrep(typed: string): string {
  const choices = typed.split('\\|')
  // A bar at an edge or beside a space is a column's, as in a table.
  const isChoice = (choice: string) => !/\||^\^?$|^\$$|^( |\\s)|( |\\s[*+]?)$/.test(choice)
  if (choices.length < 2 || !choices.every(isChoice)) return typed
  return typed.replace(/\\([|(){}+?])|\\.|([(){}])/g, (whole, special?: string, plain?: string) =>
    plain ? `\\${plain}` : (special ?? whole),
  )
}

/** Ranges such as `0-9a-f`, both cases of a letter, or a run such as `abc`. */
function isCharacterClass(inside: string): boolean {
  const lower = inside.toLowerCase()
  return (
    /^(?:[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d|[ _./:@-])+$/.test(inside) ||
    (/^(.)\1$/.test(lower) && inside[0] !== inside[1]) ||
    'abcdefghijklmnopqrstuvwxyz 0123456789 aeiou'.includes(lower)
  )
}

function escaped(text: string): string {
  return text.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&')
}
