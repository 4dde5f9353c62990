// Runs the owner's chart: what each of its effects does, and the handle through which a host reaches it.
import { createActor } from 'xstate'
import type { Owner } from '../../machines/contract/owner.js'
import { ownerEffects, ownerMachine } from '../../machines/owner-machine.js'
import { endingQuietly, interpreted, withKnownBeginning } from '../interpreted.js'
import { Interpreter, type Effects } from '../interpreter.js'
import { remembering } from '../remembering.js'
import { now, startDeadline } from '../timer.js'
import { isOrphaned } from '../xstate-internals.js'
import { publish } from './changes.js'
import { OwnerRecord, type Change, type JobRecord } from './records.js'
import { drop, erase } from './retention.js'
import type { Runtime } from './runtime.js'
import { Scope } from './scope.js'
import { stopOrAbandon } from './stopping.js'

const machine = remembering(interpreted(ownerMachine, ownerEffects))
const logic = withKnownBeginning(endingQuietly(machine), { limit: 1 })

const effects: Effects<typeof ownerEffects, [OwnerRecord, Runtime]> = {
  admit: (owner) => (owner.verdict = 'admitted'),
  refuseAsFull: (owner) => (owner.verdict = 'limit-reached'),
  reportJobs({ jobs }) {
    for (const job of jobs) job.markReported()
  },
  startWorkTimer(owner, { clock, settings }) {
    if (owner.chart.state.context.otherWork === 0) return
    const overdue = () => owner.chart.send({ type: 'work.overdue' })
    owner.clearTimer = startDeadline(clock, settings.stopTimeoutMs, overdue)
  },
  closeNotices: (owner) => owner.notices?.close(),
  abortSignal: (owner) => owner.abort?.abort(),
  killJobs({ jobs }, runtime) {
    for (const job of jobs) killForTeardown(runtime, job)
  },
  shutDownJobs({ jobs }) {
    for (const job of jobs) job.live?.chart.send({ type: 'shutdown' })
  },
  warnOfOrphan: ({ id }, { settings }) =>
    settings.warn(`owner ${id}: still busy after ${settings.stopTimeoutMs} ms; work may be orphaned`),
  eraseStoredJobs({ jobs }) {
    for (const job of jobs) erase(job)
  },
  dropRecords(owner, runtime) {
    const jobs = [...owner.jobs]
    for (const job of jobs) drop(runtime, job)
    owner.finished.clear()
    owner.untold.clear()
    if (jobs.length > 0) publish('listeners', 'removed', jobs)
  },
  leave(owner, runtime) {
    const { lineage, parent } = owner
    owner.clearTimer?.()
    owner.scope.dispose()
    runtime.owners.delete(owner)
    lineage.owners.delete(owner)
    if (!parent && lineage.owners.size === 0) runtime.lineages.delete(owner.id)
    owner.left()
    owner.touch()
    parent?.live?.ownOwners?.delete(owner)
    parent?.live?.chart.send({ type: 'owner.closed', at: now(runtime.clock) })
  },
}

export function killForTeardown(runtime: Runtime, job: JobRecord): void {
  const ownerGone = job.owner.parent ? 'its parent job is ending' : 'owner disposed'
  stopOrAbandon(runtime, job, 'kill', job.owner.reason ?? (runtime.isOpen ? ownerGone : 'registry disposed'))
}

interface NewOwner {
  id: string | undefined
  scope: Scope<Change>
  limit: number
  /** The running job whose own jobs it is to have. */
  parent?: JobRecord | undefined
  /** The actor whose owner it is. */
  madeBy?: string | undefined
}

/** With an id in use, the new owner replaces the one that had it. */
export function openOwner(runtime: Runtime, { id, scope, limit, parent, madeBy }: NewOwner): OwnerRecord {
  const lineage = (!parent && runtime.lineages.get(id)) || { latest: undefined, owners: new Set() }
  const predecessor = lineage.latest
  // An inspector sees the actor's id, and must not learn the owner's.
  const above = parent?.live?.chart.actor ?? runtime.chart.actor
  const actor = createActor(logic, {
    id: madeBy ? `owner: ${madeBy}` : 'owner',
    parent: above,
    input: { limit },
  })
  const perform = (effect: keyof typeof effects) => effects[effect](owner, runtime)
  const chart = new Interpreter(actor, perform, runtime.settings.warn)
  const owner: OwnerRecord = new OwnerRecord(id, chart, new Scope(scope), lineage, parent, runtime.touch)
  if (id !== undefined) runtime.handles.set((owner.handle = handleOf(runtime, owner, id)), owner)
  lineage.owners.add((lineage.latest = owner))
  runtime.owners.add(owner)
  if (parent?.live) {
    ;(parent.live.ownOwners ??= new Set()).add(owner)
    parent.live.chart.send({ type: 'owner.opened' })
    owner.scope.register('controllers', 'its parent job')
  } else runtime.lineages.set(id, lineage)
  predecessor?.chart.send({ type: 'replace' })
  chart.start()
  owner.touch()
  return owner
}

/** Made on demand, as most registries have no unowned jobs. */
export function holderOfUnowned(runtime: Runtime): OwnerRecord {
  const { lineages, rootScope: scope, settings } = runtime
  return (
    lineages.get(undefined)?.latest ?? openOwner(runtime, { id: undefined, scope, limit: settings.slotLimit })
  )
}

function handleOf(runtime: Runtime, owner: OwnerRecord, id: string): Owner {
  const { chart } = owner
  const dispose = (): Promise<void> => {
    // A parent that ends may stop an owner's actor before the registry's. That is a shutdown all the same.
    if (runtime.journal && isOrphaned(runtime.chart.actor)) runtime.chart.send({ type: 'close' })
    chart.send({ type: 'dispose' })
    return owner.gone
  }
  return Object.freeze({
    id,
    get signal() {
      return owner.abort || owner.isOpen
        ? (owner.abort ??= new AbortController()).signal
        : AbortSignal.abort()
    },
    awaitOnDispose(work: Promise<unknown>) {
      const ended = owner.isOpen ? () => chart.send({ type: 'work.ended' }) : () => {}
      chart.send({ type: 'work.added' })
      Promise.resolve(work).then(ended, ended)
    },
    dispose,
    [Symbol.asyncDispose]: dispose,
  })
}
