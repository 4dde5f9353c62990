// One run of a machine that embeds a registry with a store. It lasts across restarts, from a fresh start to the end.
import type { AnyActorRef } from 'xstate'
import type { StoredInvocation } from '../../machines/contract/store.js'
import { callSafely } from '../call-safely.js'
import { JobError } from '../job-error.js'
import { openOwner } from '../lifecycle/owner-actor.js'
import { inherit, restore, storedJobsOf } from '../lifecycle/restore.js'
import { stopOrAbandon } from '../lifecycle/stop.js'
import type { JobRecord, OwnerRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'

/**
 * What the machine's snapshot knows of the run's jobs. Each job has a serial: the host that started it, and its number
 * there. A stored job that the snapshot does not know was started after it, so the restored machine will ask for it again.
 */
export interface SavedRun {
  id: string
  /** For each host, how many of its first jobs are known. */
  counts: Record<string, number>
  /** The serials of further jobs that are known. */
  others: string[]
}

export const runs = new WeakMap<Runtime, Run>()

const randomId = (): string => Math.random().toString(36).slice(2, 12)

export class Run {
  readonly id: string
  readonly isRestored: boolean
  readonly #host = randomId()
  readonly #counts: SavedRun['counts']
  readonly #others: Set<string>
  #owner: OwnerRecord | undefined
  #leaving: JobRecord[] = []
  #wasHeldElsewhere = false

  constructor(
    readonly runtime: Runtime,
    readonly system: AnyActorRef['system'],
    saved: SavedRun | undefined,
  ) {
    this.id = saved?.id ?? randomId()
    this.isRestored = saved !== undefined
    this.#counts = { ...saved?.counts }
    this.#others = new Set(saved?.others)
  }

  get saved(): SavedRun {
    return { id: this.id, counts: { ...this.#counts }, others: [...this.#others] }
  }

  /** It has the jobs of `fromJob` and `fromJobs`. It is never disposed of, since an older snapshot may yet ask for them. */
  get owner(): OwnerRecord {
    return (this.#owner ??= this.#openOwner(this.ownerIdFor('machine')))
  }

  ownerIdFor(place: string): string {
    return `${place} (run ${this.id})`
  }

  /** For a job that is about to start. `what` says where in the machine it is invoked, and what it runs. */
  invocationOf(what: string): StoredInvocation {
    const number = (this.#counts[this.#host] = (this.#counts[this.#host] ?? 0) + 1)
    return { key: `${this.id} ${what}`, serial: `${this.#host}:${number}` }
  }

  /** The earliest job that was started for the same thing after the snapshot. It is given out only once. */
  claim(jobs: JobRecord[], what: string): JobRecord | undefined {
    const job = jobs.find((each) => each.invocation?.key === `${this.id} ${what}` && this.isUnclaimed(each))
    if (!job) return undefined
    const serial = job.invocation!.serial!
    const [host] = serial.split(':') as [string]
    this.#others.add(serial)
    for (let next = (this.#counts[host] ?? 0) + 1; this.#others.delete(`${host}:${next}`); next++)
      this.#counts[host] = next
    return job
  }

  isUnclaimed({ invocation }: JobRecord): boolean {
    const [host, number] = invocation?.serial?.split(':') ?? []
    return (
      host !== undefined &&
      Number(number) > (this.#counts[host] ?? 0) &&
      !this.#others.has(invocation!.serial!)
    )
  }

  /** The jobs that the snapshot's machine had already left behind, and that are still on their way out. */
  leftByEarlierHost(): JobRecord[] {
    return (this.#leaving = this.#leaving.filter((job) => job.live))
  }

  /** Call this as the registry starts. It brings back the run's jobs, so that they can be seen before they are claimed. */
  start(): void {
    if (!this.isRestored) return
    this.#wasHeldElsewhere = this.#isHeldElsewhere()
    this.#leaving = [...this.owner.liveJobs].filter(
      (job) => job.status === 'stopping' && !this.isUnclaimed(job),
    )
  }

  /** Call this before looking for a job. The jobs of a host that is still there cannot be seen, and would run twice. */
  takeOver(): void {
    if (!this.#wasHeldElsewhere) return
    if (this.#isHeldElsewhere()) {
      const why = 'another host is still running this machine; let that host exit first'
      throw new JobError('restored', `a restored job is not started: ${why}`)
    }
    for (const [id, { owners }] of this.runtime.handlesById) {
      if (id?.endsWith(this.ownerIdFor(''))) for (const owner of owners) inherit(this.runtime, owner, [id])
    }
    this.#wasHeldElsewhere = false
  }

  /**
   * Stops the run's live jobs, or only those that no invocation has claimed. Their records stay. A claimed job whose owner
   * the user named is left alone, since a later host can find it by that name.
   */
  stopJobs(which: 'all' | 'unclaimed', reason: string): void {
    const { runtime } = this
    if (this.isRestored)
      callSafely(runtime.settings.warn, "finding a machine's jobs", () => this.#openStoredOwners())
    for (const job of runtime.jobs.values()) {
      const isOurs = job.status === 'running' && job.invocation?.key.startsWith(`${this.id} `)
      const isUnreachable = which === 'all' && job.owner.id?.endsWith(this.ownerIdFor(''))
      if (isOurs && (isUnreachable || this.isUnclaimed(job))) stopOrAbandon(runtime, job, 'kill', reason)
    }
  }

  #isHeldElsewhere(): boolean {
    const { journal, jobs } = this.runtime
    const unheld = journal?.store.unheldOwnerIds?.()
    if (!unheld) return false
    const reachable = new Set([...unheld, ...[...jobs.values()].map((job) => job.owner.id)])
    const ownerIds = journal?.store.ownerIds?.() ?? []
    return ownerIds.some((id) => id.endsWith(this.ownerIdFor('')) && !reachable.has(id))
  }

  /** Those of `fromOwner` actors that the restored machine never came to again. */
  #openStoredOwners(): void {
    const { journal, handlesById } = this.runtime
    for (const id of journal?.store.ownerIds?.() ?? []) {
      if (id.endsWith(this.ownerIdFor('')) && !handlesById.has(id)) this.#openOwner(id)
    }
  }

  #openOwner(id: string): OwnerRecord {
    const { runtime } = this
    const stored = storedJobsOf(runtime, id)
    const owner = openOwner(runtime, { id, scope: runtime.rootScope, limit: Number.MAX_SAFE_INTEGER })
    restore(runtime, owner, stored)
    return owner
  }
}
