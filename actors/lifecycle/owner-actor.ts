// Runs the owner's chart: what each of its effects does, and the handle through which a host reaches it.
import type { Owner } from '../../machines/contract/owner.js'
import { ownerMachine } from '../../machines/owner-machine.js'
import { ownerEffects } from '../../machines/owner-setup.js'
import { ignore } from '../call-safely.js'
import { announce } from '../state/announcements.js'
import { OwnerRecord, type Change, type JobRecord, type LiveJob, type SameId } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { Scope } from '../state/scope.js'
import { now, startDeadline } from '../timer.js'
import { createChild } from '../xstate/actor-tree.js'
import { ChartRunner, withEffects, type Effects } from '../xstate/chart-runner.js'
import { isOrphaned } from '../xstate/lifetime.js'
import { drop, erase } from './retention.js'
import { stopOrAbandon } from './stop.js'

const logic = withEffects(ownerMachine, ownerEffects)

const effects: Effects<typeof ownerEffects, [OwnerRecord, Runtime]> = {
  reportJobs({ jobs }) {
    for (const job of jobs) job.markReported()
  },
  startPromiseTimer(owner, { clock, settings }) {
    if (owner.chart.state.context.promises === 0) return
    const overdue = () => owner.chart.send({ type: 'promise.overdue' })
    owner.clearTimer = startDeadline(clock, settings.stopTimeoutMs, overdue)
  },
  closeNotices: (owner) => owner.notices?.close(),
  abortSignal: (owner) => owner.abort?.abort(abortReasonOf(owner)),
  disposeShares: ({ childOwners }) => childOwners?.forEach(({ chart }) => chart.send({ type: 'dispose' })),
  suspendShares: ({ childOwners }) => childOwners?.forEach(({ chart }) => chart.send({ type: 'suspend' })),
  stopJobs({ liveJobs }, runtime) {
    for (const job of liveJobs) stopForTeardown(runtime, job)
  },
  shutDownJobs({ liveJobs }) {
    for (const job of liveJobs) shutDown(job)
  },
  warnOfOrphan: ({ id }, { settings }) =>
    settings.warn(`owner ${id}: still busy after ${settings.stopTimeoutMs} ms; work may be orphaned`),
  eraseStoredJobs({ jobs, keepsInvokedJobs }) {
    for (const job of jobs) if (!keepsInvokedJobs || !job.invocation) erase(job)
  },
  dropRecords(owner, runtime) {
    const jobs = [...owner.jobs]
    for (const job of jobs) drop(runtime, job)
    owner.finished.clear()
    owner.unreported.clear()
    announce(runtime, 'removed', jobs)
  },
  leave(owner, runtime) {
    const { parent, sameId } = owner
    owner.clearTimer?.()
    if (runtime.owners.delete(owner)) {
      owner.scope.dispose()
      sameId.owners.delete(owner)
      if (!owner.parentJob && sameId.owners.size === 0) runtime.handlesById.delete(owner.id)
    }
    owner.resolveGone()
    runtime.refreshViews()
    parent?.childOwners?.delete(owner)
    parent?.chart.send({ type: 'owner.closed', at: now(runtime.clock) })
  },
}

/** If only a share is going, its jobs are interrupted, so that the owner hears of them. */
export function stopForTeardown(runtime: Runtime, job: JobRecord): void {
  const { owner, live } = job
  if (owner.isOpen) return stopOrAbandon(runtime, job, 'interrupt', live?.startedWith.reason)
  const ownerGone = owner.parentJob ? 'its parent job is ending' : 'owner disposed'
  stopOrAbandon(runtime, job, 'kill', owner.reason ?? (runtime.isOpen ? ownerGone : 'registry disposed'))
}

export function shutDown({ live, stored }: JobRecord): void {
  live?.chart.send({ type: 'shutdown', outlivesHost: stored?.ticket !== undefined })
}

/** A machine that ends may stop its other children before its registry. With a store, that is a shutdown all the same. */
export function closeIfOrphaned({ journal, chart }: Runtime): void {
  if (journal && isOrphaned(chart.actor)) chart.send({ type: 'close' })
}

interface NewOwner {
  id: string | undefined
  scope: Scope<Change>
  limit: number
  /** The running job whose own jobs it is to have. */
  parentJob?: JobRecord | undefined
  /** The actor whose owner it is. */
  madeBy?: string | undefined
}

/** With an id that is in use, the new owner replaces the one that had it. */
export function openOwner(runtime: Runtime, { id, scope, limit, parentJob, madeBy }: NewOwner): OwnerRecord {
  const sameId: SameId = (!parentJob && runtime.handlesById.get(id)) || {
    latest: undefined,
    owners: new Set(),
  }
  const replaced = sameId.latest
  const parent = parentJob?.live
  // An inspector sees the actor's id, and must not learn the owner's.
  const chart = createChart(runtime, parent, madeBy ? `owner: ${madeBy}` : 'owner', limit, () => owner)
  const owner: OwnerRecord = new OwnerRecord(
    id,
    chart,
    new Scope(scope),
    sameId,
    parentJob,
    undefined,
    runtime.refreshViews,
  )
  giveHandle(runtime, owner)
  sameId.owners.add((sameId.latest = owner))
  runtime.owners.add(owner)
  if (parent) {
    addChildOwner(parent, owner)
    owner.scope.register('controllers', 'its parent job')
  } else runtime.handlesById.set(id, sameId)
  replaced?.chart.send({ type: 'replace' })
  chart.start()
  runtime.refreshViews()
  return owner
}

/** A share is an owner below another. It has no limit, records or listeners of its own, only a life of its own. */
export function openShare(runtime: Runtime, whole: OwnerRecord, reason: string): OwnerRecord {
  const { id, scope, sameId, parentJob } = whole
  const chart = createChart(runtime, whole, 'share', Number.MAX_SAFE_INTEGER, () => share)
  const share: OwnerRecord = new OwnerRecord(id, chart, scope, sameId, parentJob, whole, runtime.refreshViews)
  share.reason = reason
  giveHandle(runtime, share)
  addChildOwner(whole, share)
  chart.start()
  if (!whole.isOpen) chart.send({ type: 'dispose' })
  return share
}

/** The parent does not end until this owner has closed. */
export function addChildOwner(parent: LiveJob | OwnerRecord, owner: OwnerRecord): void {
  owner.parent = parent
  parent.childOwners = (parent.childOwners ?? new Set()).add(owner)
  parent.chart.send({ type: 'owner.opened' })
}

/** Made on demand, as most registries have no unowned jobs. */
export function holderOfUnowned(runtime: Runtime): OwnerRecord {
  const { handlesById, rootScope: scope, settings } = runtime
  return (
    handlesById.get(undefined)?.latest ??
    openOwner(runtime, { id: undefined, scope, limit: settings.slotLimit })
  )
}

function createChart(
  runtime: Runtime,
  parent: OwnerRecord['parent'],
  actorId: string,
  limit: number,
  record: () => OwnerRecord,
) {
  const actor = createChild((parent ?? runtime).chart.actor, actorId, logic, { limit })
  const perform = (effect: keyof typeof effects) => effects[effect](record(), runtime)
  return new ChartRunner(actor, perform, runtime.settings.warn)
}

function giveHandle(runtime: Runtime, owner: OwnerRecord): void {
  const { id, chart, shareOf } = owner
  if (id === undefined) return
  const dispose = (): Promise<void> => {
    closeIfOrphaned(runtime)
    // An owner that is already ending tells its shares how, which may be to leave their jobs for the next host.
    if (!shareOf || owner.root.isOpen) chart.send({ type: 'dispose' })
    return owner.gone
  }
  const handle: Owner = Object.freeze({
    id,
    get signal() {
      if (!owner.abort && !owner.isOpen) return AbortSignal.abort(abortReasonOf(owner))
      return (owner.abort ??= new AbortController()).signal
    },
    awaitOnDispose(work: Promise<unknown>) {
      const settled = owner.isOpen ? () => chart.send({ type: 'promise.settled' }) : ignore
      chart.send({ type: 'promise.added' })
      Promise.resolve(work).then(settled, settled)
    },
    dispose,
    [Symbol.asyncDispose]: dispose,
  })
  runtime.handles.set((owner.handle = handle), owner)
}

function abortReasonOf({ shareOf, reason }: OwnerRecord): DOMException | undefined {
  return shareOf && new DOMException(reason, 'AbortError')
}
