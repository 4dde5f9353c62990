import type { JobOutcome, JobSnapshot } from '../../../actors/index.js'

/**
 * The code of a command that exited by itself. A job that is live, killed or failed has none, so `=== 0` means
 * success even for a command that answers SIGTERM with `exit 0`.
 */
export function exitCodeOf({ status, data }: JobSnapshot<unknown> | JobOutcome<unknown>): number | undefined {
  return status === 'completed' ? anyExitCode(data) : undefined
}

/** Unlike `exitCodeOf`, this gives the code of a killed command too. */
export function anyExitCode(data: unknown): number | undefined {
  const { exitCode } = (data ?? {}) as { exitCode?: unknown }
  return typeof exitCode === 'number' ? exitCode : undefined
}
