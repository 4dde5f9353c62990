import { inspect } from 'node:util'
import type { Schedule } from './schedule.js'

/** The contract of a producer, as a failure names it. */
export const rules = {
  declaration: 'the declaration is valid, and run() returns its hooks',
  cancelIsSynchronous: 'cancel is synchronous',
  cancelNeverThrows: 'cancel never throws',
  cancelRepeats: 'cancel can be repeated, and never throws then either',
  settlesInTime: 'cancel makes done settle in time',
  cancelTakesEffect: 'cancel cuts the work short',
  noRetryAfterCancel: 'no retry begins after a cancel',
  endsKilled: 'work that a cancel cut short says killed',
  settlesAfterFault: 'done settles when something that the work opened fails',
  doneNeverRejects: 'done never rejects',
  validOutcome: 'done gives a valid outcome',
  releasedAtDone: 'resources are released by the time done settles',
  releasedAfterThrow: 'resources are released after a run() that throws',
  faithfulReads: 'reads neither lose nor repeat output',
  silentAfterEnd: 'no new output appears after the end',
  nothingUncaught: 'the work raises no uncaught error',
  succeeds: 'the work succeeds when it is left alone',
  inputArrives: 'input reaches the work, and so does its close',
  inputIsSynchronous: 'input takes the text or throws, synchronously',
  handsOver: 'persistence has a ticket of JSON, and commit and detach never throw',
  releasedAtDetach: 'detach lets go of everything that keeps the host alive',
  survivesRestart: 'detached work goes on, and reattach takes hold of it',
  startsOnce: 'reattach never starts the work again',
} as const

export type Rule = keyof typeof rules

export interface Violation {
  rule: Rule
  observed: string
  cause?: unknown
}

export interface Failure<Input> extends Violation {
  input: Input
  schedule: Schedule
}

export interface Judge {
  readonly settleWithinMs: number
  /** Resolves once the kit holds none of the work's timers. */
  readonly holding: Promise<void> | undefined
  /** To be called just before a cancel that comes in time. */
  noteCancel(): void
  /** Calls into the producer. */
  run<Result>(action: () => Result): Result
  /** Holds what is open at this moment against the rule. It does not reject. */
  expectReleased(rule: Rule, when: string, cause?: unknown): Promise<void>
  /** Words on what the work still has open, to end a sentence with. */
  awaited(): string
  broke(rule: Rule, observed: string, cause?: unknown): void
}

export function show(value: unknown): string {
  return value instanceof Error ? `${value.name}: ${value.message}` : inspect(value, { maxStringLength: 60 })
}
