import type { Refusal } from '../machines/registry-machine.js'
import { problemWith, type Rule } from '../machines/validation.js'

/** Why a call was refused. */
export type JobErrorCode =
  | Refusal
  | 'not-started'
  | 'name-taken'
  | 'unknown-job'
  | 'foreign-job'
  | 'invalid-argument'
  | 'wait-aborted'
  | 'input-refused'
  | 'unsupported'
  | 'restored'
  | 'storage-failed'
  | 'storage-locked'

/**
 * Thrown when a call is refused. Its `code` is stable, and its message says what to do next. A job that fails throws
 * nothing: it has the status `failed`.
 */
export class JobError extends Error {
  override readonly name = 'JobError'
  readonly code: JobErrorCode

  constructor(code: JobErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** Gives the value back if it passes the rule, and throws a `JobError` otherwise. */
export function checked<Value>(name: string, value: Value, rule: Rule): Value {
  const problem = problemWith(name, value, rule)
  if (problem) throw new JobError('invalid-argument', problem)
  return value
}
