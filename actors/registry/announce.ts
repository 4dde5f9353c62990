import { announcementsFor } from '../../machines/announcements.js'
import { contain } from '../contain.js'
import type { JobRecord, LiveJob } from './job-record.js'
import type { OwnerRecord } from './owners.js'
import type { Runtime } from './runtime.js'

/** Carries out what follows a job's transition. Call it after `send` has returned, so listeners may re-enter. */
export function announce(runtime: Runtime, job: JobRecord): void {
  const { live, owner } = job
  // An inspector that re-entered the registry may have announced the ending already.
  if (!live) return
  for (const announcement of announcementsFor(job.status)) {
    switch (announcement) {
      case 'commit':
        commit(runtime, job, live)
        break
      case 'free-slot':
        owner.freeSlot()
        break
      case 'release-waiters':
        for (const waiter of live.waiters ?? []) waiter.release()
        break
      case 'jobs-changed':
        tellJobsChanged(runtime, owner)
        break
      case 'job-done':
        tellJobDone(runtime, job)
        retain(runtime, job)
    }
  }
}

export function tellJobsChanged(runtime: Runtime, owner: OwnerRecord): void {
  for (const { value: listener } of owner.scope.serving('jobs-changed')) {
    if (listener) contain(runtime.settings.warn, 'an onJobsChanged listener', () => listener(owner.handle))
  }
}

export function dropRecord(runtime: Runtime, job: JobRecord): void {
  runtime.jobs.delete(job.id)
  job.owner.jobs.delete(job)
  job.output?.release()
  if (!job.owner.suspended) runtime.journal?.remove(job.id)
}

function commit(runtime: Runtime, job: JobRecord, live: LiveJob): void {
  live.clearTimer?.()
  job.commit(runtime.sequence++)
  job.handover = undefined
  job.output?.end()
  job.save()
  for (const waiter of live.waiters ?? []) if (waiter.reports) job.markReported()
}

function tellJobDone(runtime: Runtime, job: JobRecord): void {
  for (const { value: listener } of job.owner.scope.serving('job-done')) {
    if (!listener || runtime.disposal) continue
    contain(runtime.settings.warn, 'an onJobDone listener', () => listener(job.snapshot(), job.owner.handle))
  }
}

/** A record counts towards the cap only from here on, so none goes before its announcements have ended. */
export function retain(runtime: Runtime, job: JobRecord): void {
  const { owner } = job
  const { finishedLimit, warn } = runtime.settings
  owner.finished.add(job)
  if (owner.finished.size <= finishedLimit || owner.suspended) return
  const oldest = owner.finished.takeNext()
  dropRecord(runtime, oldest)
  if (!oldest.reported) {
    warn(
      `job ${oldest.id} was dropped before its ending was reported (maxFinishedJobsPerOwner: ${finishedLimit})`,
    )
  }
  tellJobsChanged(runtime, owner)
}
