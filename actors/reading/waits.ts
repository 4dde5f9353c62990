import { isTerminal, type JobSnapshot } from '../../machines/contract/job.js'
import { rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import { startDeadline } from '../timer.js'
import { addWaiter } from '../state/announcements.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'

export interface WaitOptions {
  timeoutMs: number
  signal: AbortSignal | undefined
  /** Whether an ending that the wait returns counts as reported, so that no notice follows. */
  marksReported: boolean
}

export function wait(runtime: Runtime, job: JobRecord, options: WaitOptions): Promise<JobSnapshot> {
  const { timeoutMs, signal, marksReported } = options
  checked('wait timeout', timeoutMs, rules.duration)
  const result = (): JobSnapshot => {
    if (marksReported && isTerminal(job.status)) job.markReported()
    return job.snapshot()
  }
  if (!job.live) return Promise.resolve(result())
  if (signal?.aborted) throw waitAborted(signal)

  // The waiter is removed in the same tick as its timeout or abort. Otherwise a job that ended just afterwards would be
  // marked reported, although nobody had been told.
  return new Promise((resolve, reject) => {
    const cleanUp = (): void => {
      removeWaiter()
      clearTimer()
      signal?.removeEventListener('abort', abort)
    }
    const finish = (): void => {
      cleanUp()
      resolve(result())
    }
    const abort = (): void => {
      cleanUp()
      reject(waitAborted(signal))
    }
    signal?.addEventListener('abort', abort)
    const removeWaiter = addWaiter(job, () => job.live ?? finish())
    const clearTimer = startDeadline(runtime.clock, timeoutMs, finish)
  })
}

export function waitAborted(signal: AbortSignal | undefined): JobError {
  return new JobError('wait-aborted', 'wait aborted; the job was not affected', { cause: signal?.reason })
}
