import { contain } from '../contain.js'
import { startDeadline } from '../timer.js'
import { isOrphaned, sendToSurvivor } from '../xstate-internals.js'
import { dropRecord, tellJobsChanged } from './announce.js'
import type { JobRecord, LiveJob } from './job-record.js'
import { stopOrAbandon } from './lifecycle.js'
import type { OwnerRecord } from './owners.js'
import type { Runtime } from './runtime.js'

export function disposeOwner(runtime: Runtime, owner: OwnerRecord): Promise<void> {
  // A parent that ends may stop an owner's actor before the registry's. That is a shutdown all the same.
  if (runtime.journal && isOrphaned(runtime.actor)) void disposeRegistry(runtime)
  if (owner.disposal) return owner.disposal
  const disposal = beginDisposal(runtime, owner)
  cancelJobs(runtime, owner)
  return disposal
}

export function disposeRegistry(runtime: Runtime): Promise<void> {
  if (runtime.disposal) return runtime.disposal
  const owners = [...runtime.owners.all]
  const active = owners.filter((owner) => !owner.disposal)
  for (const owner of active) owner.suspended = runtime.journal !== undefined
  // Every owner is shut before any user code runs, so that no `cancel` finds one still open.
  const disposals = owners.map((owner) => owner.disposal ?? beginDisposal(runtime, owner))
  runtime.disposal = Promise.all(disposals).then(() => {
    runtime.journal?.close()
    runtime.rootScope.dispose()
  })
  tellChart(runtime, { type: 'close' })
  for (const owner of active) cancelJobs(runtime, owner)
  return runtime.disposal
}

export function cancelForTeardown(runtime: Runtime, job: JobRecord): void {
  if (!job.owner.suspended) {
    stopOrAbandon(runtime, job, 'kill', runtime.disposal ? 'registry disposed' : 'owner disposed')
  } else if (job.status === 'running' && job.live && job.handover) detach(runtime, job, job.live)
  // An interruption, so that the next host tells the owner. A job that is stopping already has its reason.
  else if (job.status === 'running') stopOrAbandon(runtime, job, 'interrupt', 'the host shut down')
}

/** Lets go of work that goes on without this host. Its record stays `running`, which is the truth. */
function detach(runtime: Runtime, job: JobRecord, live: LiveJob): void {
  contain(runtime.settings.warn, `job ${job.id}: detach`, () => live.hooks.persistence!.detach())
  live.clearTimer?.()
  job.commit(runtime.sequence++)
  job.output?.end()
  job.owner.freeSlot()
  for (const waiter of live.waiters ?? []) waiter.release()
}

/** The part of disposal that runs no user code. The rest of it follows once the last slot is free. */
function beginDisposal(runtime: Runtime, owner: OwnerRecord): Promise<void> {
  owner.phase = 'disposing'
  if (!owner.suspended) for (const job of owner.jobs) job.markReported()
  const idle = new Promise<void>((resolve) => {
    if (owner.slotsUsed === 0) resolve()
    else owner.onIdle = resolve
  })
  const ended = owner.otherWork?.size ? Promise.all([idle, otherWorkOf(runtime, owner)]) : idle
  return (owner.disposal = ended.then(() => release(runtime, owner)))
}

function otherWorkOf({ clock, settings }: Runtime, owner: OwnerRecord): Promise<void> {
  return new Promise((resolve) => {
    const clearTimer = startDeadline(clock, settings.stopTimeoutMs, () => {
      settings.warn(`owner ${owner.id}: still busy after ${settings.stopTimeoutMs} ms; work may be orphaned`)
      resolve()
    })
    void Promise.all(owner.otherWork!).then(() => resolve(clearTimer()))
  })
}

function cancelJobs(runtime: Runtime, owner: OwnerRecord): void {
  owner.notices?.close()
  owner.abort()
  for (const job of owner.jobs) cancelForTeardown(runtime, job)
}

function release(runtime: Runtime, owner: OwnerRecord): void {
  const hadJobs = owner.jobs.size > 0
  for (const job of owner.jobs) dropRecord(runtime, job)
  owner.finished.clear()
  if (hadJobs) tellJobsChanged(runtime, owner)
  owner.phase = 'disposed'
  owner.scope.dispose()
  runtime.owners.remove(owner)
  if (runtime.disposal) tellChart(runtime, { type: 'owner.released', ownersLeft: runtime.owners.all.size })
}

function tellChart({ actor, settings }: Runtime, event: Parameters<Runtime['actor']['send']>[0]): void {
  contain(settings.warn, 'the inspector', () => sendToSurvivor(actor, event))
}
