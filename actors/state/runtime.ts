import { mayReach } from '../../machines/access.js'
import type { JobId } from '../../machines/contract/job.js'
import type { Clock } from '../../machines/contract/options.js'
import type { Owner } from '../../machines/contract/owner.js'
import type { JobStore } from '../../machines/contract/store.js'
import type { registryMachine } from '../../machines/registry-machine.js'
import { describe } from '../../machines/validation.js'
import type { ChartRunner } from '../xstate/chart-runner.js'
import { JobError } from '../job-error.js'
import { Journal } from './journal.js'
import type { Change, JobRecord, OwnerRecord, SameId } from './records.js'
import { Scope } from './scope.js'
import type { Settings } from './settings.js'
import { TaskQueue } from './task-queue.js'

/** The mutable tables beside a registry actor. They stay out of its context, where each change would copy them. */
export class Runtime {
  chart!: ChartRunner<typeof registryMachine>
  started = false
  readonly jobs = new Map<JobId, JobRecord>()
  /** Every owner that has yet to close. A share is found through its owner. */
  readonly owners = new Set<OwnerRecord>()
  readonly handles = new WeakMap<Owner, OwnerRecord>()
  /** The stand-in owner of the unowned jobs is under `undefined`. */
  readonly handlesById = new Map<string | undefined, SameId>()
  readonly rootScope = new Scope<Change>(undefined)
  /** Where numbering begins. A restored registry begins above every id that its original gave out. */
  firstNumber = 0
  /** Numbers starts and endings, so that they can be ordered whatever the clock says. */
  sequence = 0
  /** Called as a shutdown begins, while jobs can still be stopped for good. */
  beforeOwnersEnd: (() => void) | undefined
  readonly announcements = new TaskQueue()
  /** For each subscriber to a `jobs.view()`, a function that checks whether its list has changed. */
  readonly views = new Set<() => void>()
  readonly refreshViews = (): void => this.views.forEach((refresh) => refresh())
  /** Called when stored jobs have come back. No listener is told of the finished ones. */
  readonly onRestore = new Set<() => void>()
  #journal: Journal | undefined
  #openStore: (() => JobStore) | undefined
  resolveClosed!: () => void
  readonly closed = new Promise<void>((resolve) => (this.resolveClosed = resolve))

  constructor(
    readonly settings: Settings,
    readonly clock: Clock,
    openStore?: () => JobStore,
    readonly lastNumbers = new Map<string, number>(),
  ) {
    this.#openStore = openStore
  }

  /** The store is opened on first use, so an actor that is made and never started locks no files. */
  get journal(): Journal | undefined {
    if (this.#openStore) this.#journal = new Journal(this.#openStore(), this.settings.warn)
    this.#openStore = undefined
    return this.#journal
  }

  get isOpen(): boolean {
    return this.chart.state.hasTag('admitting')
  }

  lastNumber(kind: string): number {
    return this.lastNumbers.get(kind) ?? this.firstNumber
  }

  /** Gives the next id of this kind, or the one with the given number, and makes sure that it is not given again. */
  takeId(kind: string, number = this.lastNumber(kind) + 1): JobId {
    this.lastNumbers.set(kind, Math.max(number, this.lastNumber(kind)))
    return `${kind}-${number}`
  }

  /** Every operation on a job finds it here, by its id or its name, so this is where access is enforced. */
  lookUp(id: JobId, caller: Owner | undefined): JobRecord {
    const job = this.jobs.get(id) ?? this.named(id, caller)
    if (!job) {
      throw new JobError('unknown-job', `unknown job ${describe(id)}; list the jobs to see which ids exist`)
    }
    if (!mayReach(this.#callerOf(caller), job.owner)) {
      throw new JobError(
        'foreign-job',
        `job ${id} belongs to another session; only its owner, given as the caller, can reach it`,
      )
    }
    return job
  }

  /** The live job of this name that the caller reaches, or else the last one to finish. */
  named(name: string, caller: Owner | undefined): JobRecord | undefined {
    const jobs = this.jobsOf(caller).filter((job) => job.name !== undefined && job.name === name)
    const live = jobs.filter((job) => job.live)
    // An unowned job may take a name that an owner is using, and must not hide that owner's job.
    const own = live.findLast((job) => job.owner.id !== undefined)
    return own ?? live.at(-1) ?? jobs.sort((a, b) => a.finishOrder - b.finishOrder).at(-1)
  }

  /** The listed jobs that the caller reaches, in start order. */
  jobsOf(handle: Owner | undefined): JobRecord[] {
    const caller = this.#callerOf(handle)
    const jobs: JobRecord[] = []
    for (const sameId of [this.handlesById.get(undefined), caller?.sameId]) {
      for (const owner of sameId?.owners ?? []) {
        if (mayReach(caller, owner)) for (const job of owner.jobs) if (job.isListed) jobs.push(job)
      }
    }
    return jobs.sort((a, b) => a.startOrder - b.startOrder)
  }

  #callerOf(handle: Owner | undefined): OwnerRecord | undefined {
    const owner = handle && this.handles.get(handle)?.root
    return owner && this.owners.has(owner) ? owner : undefined
  }
}
