// A model gives a pattern as an expression, or as the plain text that it expects to see. A line may match either.
import { JobError } from '../../../actors/index.js'
import { messageOf, oneLine } from '../../text/wording.js'
import type { Source } from './shown.js'

export interface Reading {
  /** In RE2 syntax. */
  pattern: string
  /** What the answer says about the pattern, once it is known whether a line matched. */
  notes(hasMatched: boolean): string[]
}

/** Without the flag, as in `/api/`, this is as likely to be a path. */
const ignoringCase = /^\/(.+)\/(?:i|gi|ig)$/
const special = /[\\^$.|?*+()[\]{}]/g

export async function readPattern(source: Source, typed: string): Promise<Reading> {
  const text = typed.replace(special, '\\$&')
  const expression = typed.replace(ignoringCase, '(?i)$1')
  // The text comes first, where no flag of the expression reaches it.
  const either = text === expression ? text : `${text}|${expression}`
  const hint = typed.includes('\\|') ? ['(\\| matches a bar itself; for a choice, write a|b)'] : []
  const reading = (pattern: string, ...notes: string[]): Reading => ({
    pattern,
    notes: (hasMatched) => (hasMatched ? notes : [...notes, ...hint]),
  })

  const refusal = await refusalOf(source, expression)
  if (refusal) {
    if (await refusalOf(source, text)) throw refusal
    const why = oneLine(messageOf(refusal.cause ?? refusal), 200)
    return reading(text, `(the pattern was matched only as plain text, since it is not valid RE2: ${why})`)
  }
  if (!(await refusalOf(source, either))) return reading(either)
  return reading(expression, '(the pattern is so long that it was matched only as an expression)')
}

/** A search of no output, which only compiles the pattern. */
async function refusalOf({ jobs, id, owner }: Source, pattern: string): Promise<JobError | undefined> {
  try {
    await jobs.filter(id, pattern, owner, { to: 0 })
    return undefined
  } catch (error) {
    if (error instanceof JobError && error.code === 'invalid-argument') return error
    throw error
  }
}
