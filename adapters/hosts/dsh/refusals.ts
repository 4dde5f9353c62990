import { JobError, type JobErrorCode } from '../../../actors/index.js'

/** The other codes that can reach a user of dsh say what value was expected, and advise no call. */
const advice: Partial<Record<JobErrorCode, string>> = {
  'no-controller': 'add @deepseek-ai/dsh-tool-jobs to its scope or to one above it',
  'limit-reached': 'stop a job with job_kill, or wait for one with job_output and wait: true, then try again',
  'unknown-job': 'call job_list for the ids of your jobs',
  'foreign-job': 'call job_list for the ids of your jobs',
  closed: 'load xstate-jobs/dsh again, and use the new ctx.jobs',
}

/** A refusal of the registry is its cause, a semicolon, and advice for our own API. This gives advice for dsh. */
export function inDshTerms(error: unknown): unknown {
  if (!(error instanceof JobError && advice[error.code])) return error
  return new JobError(error.code, `${error.message.replace(/;[^;]*$/, '')}; ${advice[error.code]}`)
}

export function refusingInDshTerms<Result>(call: () => Result): Result {
  try {
    return call()
  } catch (error) {
    throw inDshTerms(error)
  }
}
