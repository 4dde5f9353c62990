// Refusals of bad options, worded the same in every adapter.
import { JobError, type JobErrorCode } from '../../actors/index.js'

export function checkText(name: string, value: unknown, code: JobErrorCode = 'invalid-argument'): void {
  if (typeof value === 'string' && value.trim() !== '') return
  const got = typeof value === 'string' ? 'it is empty' : `got ${typeof value}`
  throw new JobError(code, `invalid ${name}: expected some text, but ${got}`)
}

/** Each limit that is given must be a whole number of at least `least`. */
export function checkLimits(limits: Record<string, number | undefined>, least: 0 | 1 = 1): void {
  for (const [name, value] of Object.entries(limits)) {
    if (value === undefined || (Number.isSafeInteger(value) && value >= least)) continue
    const expected = least ? 'a positive safe integer' : 'a safe integer, 0 or more'
    throw invalid(name, `${expected}, got ${value}`)
  }
}

export function checkChoice(name: string, value: string, choices: readonly string[]): void {
  if (choices.includes(value)) return
  throw invalid(name, `one of ${choices.join(', ')}, got ${value}`)
}

export function checkList(name: string, list: unknown): void {
  if (Array.isArray(list) && list.every((item) => typeof item === 'string')) return
  throw invalid(name, 'an array of strings')
}

export function invalid(what: string, expected: string): JobError {
  return new JobError('invalid-argument', `invalid ${what}: expected ${expected}`)
}
