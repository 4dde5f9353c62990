import type { ForegroundOptions } from '../../machines/contract/options.js'
import type { ForegroundJob } from '../../machines/contract/registry.js'
import { rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import { startDeadline } from '../timer.js'
import { onRelease } from './changes.js'
import type { JobRecord } from './records.js'
import { giveLastingId } from './registration.js'
import { drop } from './retention.js'
import type { Runtime } from './runtime.js'
import { stopOrAbandon } from './stopping.js'

const mostKept = 8

/** Stays with a job that `begin` starts in the foreground, until it has ended or has been promoted. */
export async function attend(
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
    const leave = onRelease(job, () => {
      leave()
      if (clearTimer) clearTimer()
      signal?.removeEventListener('abort', abort)
      resolve()
    })
    if (signal?.aborted) abort()
    else signal?.addEventListener('abort', abort)
  })

  const { owner } = job
  const isLoose = () => job.startOrder === undefined && !owner.kept?.includes(job) && owner.jobs.has(job)
  const release = () => (isLoose() ? drop(runtime, job) : undefined)
  if (job.startOrder === undefined) {
    if (signal?.aborted) release()
    signal?.throwIfAborted()
    if (!owner.isOpen) throw new JobError('closed', 'the job was stopped, because its owner was disposed of')
    job.markReported()
  }
  const keep = () => {
    if (!isLoose()) return job.id
    giveLastingId(runtime, job, 'output')
    if ((owner.kept ??= []).push(job) > mostKept) drop(runtime, owner.kept.shift()!)
    return job.id
  }
  return { snapshot: job.snapshot(), warning: job.output?.log.warning, keep, release }
}

function promote(runtime: Runtime, job: JobRecord): void {
  const { chart } = job.live!
  if (!chart.state.can({ type: 'promote', id: job.id })) return
  giveLastingId(runtime, job)
  chart.send({ type: 'promote', id: job.id })
}
