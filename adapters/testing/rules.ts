import { inspect } from 'node:util'

/** The contract of a producer, as a failure names it. */
export const rules = {
  declaration: 'the declaration is valid, and run() returns its hooks',
  cancelIsSynchronous: 'cancel is synchronous',
  cancelNeverThrows: 'cancel never throws',
  cancelRepeats: 'cancel can be repeated, and never throws then either',
  settlesInTime: 'cancel makes done settle in time',
  doneNeverRejects: 'done never rejects',
  validOutcome: 'done gives a valid outcome',
  releasedAtDone: 'resources are released by the time done settles',
  releasedAfterThrow: 'resources are released after a run() that throws',
  faithfulReads: 'reads neither lose nor repeat output',
  silentAfterEnd: 'no new output appears after the end',
} as const

export type Rule = keyof typeof rules

export interface Violation {
  rule: Rule
  observed: string
  cause?: unknown
}

export function show(value: unknown): string {
  return value instanceof Error ? `${value.name}: ${value.message}` : inspect(value, { maxStringLength: 60 })
}
