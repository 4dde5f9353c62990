import type { JobOutcome, JobSnapshot } from '../../../actors/index.js'

/** The code of a command that exited by itself. A killed job has none, even if it answered SIGTERM with `exit 0`. */
export function exitCodeOf({ status, data }: JobSnapshot<unknown> | JobOutcome<unknown>): number | undefined {
  return status === 'completed' ? anyExitCode(data) : undefined
}

/** Unlike `exitCodeOf`, this gives the code of a killed command too. */
export function anyExitCode(data: unknown): number | undefined {
  const { exitCode } = (data ?? {}) as { exitCode?: unknown }
  return typeof exitCode === 'number' ? exitCode : undefined
}
