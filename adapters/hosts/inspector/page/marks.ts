// How a job stands, as far as the page can know.
import type { JobStatus } from '../../../../actors/index.js'
import { duration } from './format.js'
import { now, type Job } from './hosts.js'

/** `exited` is for a command with a code other than 0, and `unknown` for a job whose ending was never heard. */
export type Mark = JobStatus | 'exited' | 'unknown'

export const hasEnded = ({ view }: Job): boolean => view.finishedAt !== undefined

/** A host that does not answer may only be paused, so its jobs still count. */
export const mayBeLive = (job: Job): boolean =>
  !hasEnded(job) && !job.isDropped && job.host.presence !== 'gone'

/** A job that is stopped for its `timeoutMs` has this reason in its detail. */
export const hasTimedOut = (job: Job): boolean => /\btimed out after \d+ ms/.test(job.view.detail ?? '')

export function wentWrong(job: Job): boolean {
  const mark = markOf(job)
  return mark === 'exited' || mark === 'failed' || hasTimedOut(job)
}

export function markOf(job: Job): Mark {
  const { status, exitCode, detached } = job.view
  if (hasEnded(job)) return exitCode ? 'exited' : status
  return job.host.presence !== 'live' || detached || job.isDropped ? 'unknown' : status
}

export function wordsFor(job: Job): string {
  const mark = markOf(job)
  if (mark === 'exited') return `exit ${job.view.exitCode}`
  return mark === 'unknown' ? `last seen ${job.view.status}` : mark
}

/** Its detail, unless that only repeats the exit code. */
export function detailOf({ view: { detail = '', exitCode } }: Job): string {
  return detail === `exit code: ${exitCode}` ? '' : detail
}

/** When it ended, or was last known to be live. */
export function endOf(job: Job): number {
  if (job.view.endUnknown) return job.view.startedAt
  return job.view.finishedAt ?? (markOf(job) === 'unknown' ? job.host.lastSeenAt : now())
}

/** A live job counts in whole seconds, so that a list of them does not flicker. */
export function durationOf(job: Job): string {
  if (job.view.endUnknown) return '—'
  const ms = Math.max(0, endOf(job) - job.view.startedAt)
  return !hasEnded(job) && ms < 60_000 ? `${Math.floor(ms / 1000)}s` : duration(ms)
}
