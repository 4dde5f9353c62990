import { isTerminal, type JobSnapshot } from '../../machines/contract/job.js'
import { rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import { startDeadline } from '../timer.js'
import { onRelease } from '../state/announcements.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'

export interface WaitOptions {
  timeoutMs: number
  signal: AbortSignal | undefined
  /** Whether an ending that the wait returns counts as told. */
  reports: boolean
}

export function wait(runtime: Runtime, job: JobRecord, options: WaitOptions): Promise<JobSnapshot> {
  const { timeoutMs, signal, reports } = options
  checked('wait timeout', timeoutMs, rules.duration)
  const result = (): JobSnapshot => {
    if (reports && isTerminal(job.status)) job.markReported()
    return job.snapshot()
  }
  if (!job.live) return Promise.resolve(result())
  if (signal?.aborted) throw waitAborted(signal)

  // The waiter leaves in the same tick as its timeout or abort, or an ending just after would count as told.
  return new Promise((resolve, reject) => {
    const leave = (): void => {
      removeWaiter()
      clearTimer()
      signal?.removeEventListener('abort', abort)
    }
    const release = (): void => {
      leave()
      resolve(result())
    }
    const abort = (): void => {
      leave()
      reject(waitAborted(signal))
    }
    signal?.addEventListener('abort', abort)
    const removeWaiter = onRelease(job, () => job.live ?? release())
    const clearTimer = startDeadline(runtime.clock, timeoutMs, release)
  })
}

export function waitAborted(signal: AbortSignal | undefined): JobError {
  return new JobError('wait-aborted', 'wait aborted; the job was not affected', { cause: signal?.reason })
}
