import type { ForegroundOptions } from '../../machines/contract/options.js'
import type { ForegroundJob } from '../../machines/contract/registry.js'
import { rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import { startDeadline } from '../timer.js'
import { addWaiter } from '../state/announcements.js'
import type { JobRecord } from '../state/records.js'
import { assignLastingId } from './storing.js'
import { drop } from './retention.js'
import type { Runtime } from '../state/runtime.js'
import { stopOrAbandon } from './stop.js'

const mostKeptOutputs = 8

/** Resolves when the job that `begin` starts in the foreground has ended or has been promoted. */
export async function runInForeground(
  runtime: Runtime,
  begin: () => JobRecord,
  { signal, promoteAfterMs }: ForegroundOptions = {},
): Promise<ForegroundJob> {
  if (promoteAfterMs !== undefined) checked('promoteAfterMs', promoteAfterMs, rules.duration)
  signal?.throwIfAborted()
  const job = begin()
  await new Promise<void>((resolve) => {
    if (!job.live) return resolve()
    const abort = () => stopOrAbandon(runtime, job, 'kill', 'the call was aborted')
    const clearTimer =
      promoteAfterMs && startDeadline(runtime.clock, promoteAfterMs, () => promote(runtime, job))
    const leave = addWaiter(job, () => {
      leave()
      if (clearTimer) clearTimer()
      signal?.removeEventListener('abort', abort)
      resolve()
    })
    if (signal?.aborted) abort()
    else signal?.addEventListener('abort', abort)
  })

  const { owner } = job
  const isUnclaimed = () => !job.isListed && !owner.keptOutputs?.includes(job) && owner.jobs.has(job)
  const release = () => (isUnclaimed() ? drop(runtime, job) : undefined)
  if (!job.isListed) {
    if (signal?.aborted) release()
    signal?.throwIfAborted()
    if (!owner.isOpen) throw new JobError('closed', 'the job was stopped, because its owner was disposed of')
    job.markReported()
  }
  const keep = () => {
    if (!isUnclaimed()) return job.id
    assignLastingId(runtime, job, 'output')
    if ((owner.keptOutputs ??= []).push(job) > mostKeptOutputs) drop(runtime, owner.keptOutputs.shift()!)
    return job.id
  }
  return { snapshot: job.snapshot(), warning: job.output?.log.warning, keep, release }
}

function promote(runtime: Runtime, job: JobRecord): void {
  const { chart } = job.live!
  if (!chart.state.can({ type: 'promote', id: job.id })) return
  assignLastingId(runtime, job)
  chart.send({ type: 'promote', id: job.id })
}
