import { announce } from '../state/announcements.js'
import type { JobRecord, OwnerRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'

/** Makes a finished record one that may go. A shutdown keeps them all for the next host. */
export function retain(runtime: Runtime, job: JobRecord): void {
  const { owner } = job
  const { finishedLimit } = runtime.settings
  if (!job.isListed || (runtime.journal && !runtime.isOpen)) return
  owner.finished.add(job)
  if (owner.finished.size <= finishedLimit) return
  const oldest = owner.finished.takeNext()
  // A notice that is on its way still tells of the job. If that delivery fails, the job is counted then.
  if (owner.unreported.delete(oldest) && !oldest.isBeingDelivered) countAsDropped(runtime, oldest)
  erase(oldest)
  drop(runtime, oldest)
  announce(runtime, 'removed', [oldest])
}

/** For a job whose record has gone before its owner was told of it. The next notice gives the number of these. */
export function countAsDropped({ settings }: Runtime, job: JobRecord): void {
  job.owner.droppedUnreported++
  const option = `maxFinishedJobsPerOwner: ${settings.finishedLimit}`
  settings.warn(`job ${job.id} was dropped before its ending was reported (${option})`)
}

/** For an owner that was restored to a time before these jobs were reported, and so has yet to hear of them. */
export function oweAgain(owner: OwnerRecord, isOwed: (id: string) => boolean): void {
  const finished = [...owner.jobs]
    .filter((job) => job.heapIndex >= 0)
    .sort((a, b) => a.finishOrder - b.finishOrder)
  for (const job of owner.jobs) {
    if (!job.reported || !isOwed(job.id)) continue
    job.reported = false
    job.save()
  }
  // Both are ordered by what has just changed.
  owner.finished.clear()
  owner.unreported.clear()
  for (const job of finished) {
    owner.finished.add(job)
    if (!job.reported) owner.unreported.add(job)
  }
  owner.refreshViews()
}

/** Takes the record out of the store. */
export function erase(job: JobRecord): void {
  job.stored?.journal.remove(job.id, job.readers ? job.output?.log : undefined)
  job.stored = undefined
}

/** Takes the record out of this host. */
export function drop(runtime: Runtime, job: JobRecord): void {
  runtime.jobs.delete(job.id)
  job.owner.jobs.delete(job)
  if (!job.readers) job.output?.release()
  if (job.stored?.transient) erase(job)
}
