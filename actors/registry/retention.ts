import { publish } from './changes.js'
import type { JobRecord } from './records.js'
import type { Runtime } from './runtime.js'

/** Makes a finished record one that may go. A shutdown keeps them all for the next host. */
export function retain(runtime: Runtime, job: JobRecord): void {
  const { owner } = job
  const { finishedLimit, warn } = runtime.settings
  if (job.startOrder === undefined || (runtime.journal && !runtime.isOpen)) return
  owner.finished.add(job)
  if (owner.finished.size <= finishedLimit) return
  const oldest = owner.finished.takeNext()
  if (owner.untold.delete(oldest)) {
    owner.droppedUntold++
    warn(
      `job ${oldest.id} was dropped before its ending was reported (maxFinishedJobsPerOwner: ${finishedLimit})`,
    )
  }
  erase(oldest)
  drop(runtime, oldest)
  publish('listeners', 'removed', [oldest])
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
