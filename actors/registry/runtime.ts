import { mayTouch } from '../../machines/access.js'
import type { JobId } from '../../machines/contract/job.js'
import type { Clock } from '../../machines/contract/options.js'
import type { Owner } from '../../machines/contract/owner.js'
import type { JobStore } from '../../machines/contract/store.js'
import type { registryMachine } from '../../machines/registry-machine.js'
import { describe } from '../../machines/validation.js'
import type { Interpreter } from '../interpreter.js'
import { JobError } from '../job-error.js'
import { Journal } from './journal.js'
import type { Change, JobRecord, OwnerRecord } from './records.js'
import { Scope } from './scope.js'
import type { Settings } from './settings.js'

/** The mutable tables beside a registry actor. They stay out of its context, where each change would copy them. */
export class Runtime {
  chart!: Interpreter<typeof registryMachine>
  started = false
  readonly jobs = new Map<JobId, JobRecord>()
  /** Every owner that has not left. */
  readonly owners = new Set<OwnerRecord>()
  readonly handles = new WeakMap<Owner, OwnerRecord>()
  /** By owner id. The unowned jobs have none. */
  readonly lineages = new Map<string | undefined, OwnerRecord['lineage']>()
  readonly rootScope = new Scope<Change>(undefined)
  /** Where numbering begins. A restored registry begins above every id that its original gave out. */
  firstNumber = 0
  /** Numbers starts and endings, so that they can be ordered whatever the clock says. */
  sequence = 0
  /** Each subscribed view's way of looking again. */
  readonly views = new Set<() => void>()
  readonly touch = (): void => this.views.forEach((lookAgain) => lookAgain())
  #journal: Journal | undefined
  #openStore: (() => JobStore) | undefined
  finish!: () => void
  readonly finished = new Promise<void>((resolve) => (this.finish = resolve))

  constructor(
    readonly settings: Settings,
    readonly clock: Clock,
    openStore?: () => JobStore,
    readonly lastNumbers = new Map<string, number>(),
  ) {
    this.#openStore = openStore
  }

  /** The store is opened on first use, so an actor that is made and never started holds nothing. */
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

  /** Spends an id: the next of its kind, unless the store has chosen. */
  takeId(kind: string, number = this.lastNumber(kind) + 1): JobId {
    this.lastNumbers.set(kind, Math.max(number, this.lastNumber(kind)))
    return `${kind}-${number}`
  }

  /** The fence. Every operation on a job finds it here. */
  lookUp(id: JobId, caller: Owner | undefined): JobRecord {
    const job = this.jobs.get(id)
    if (!job) {
      throw new JobError('unknown-job', `unknown job ${describe(id)}; list the jobs to see which ids exist`)
    }
    if (!mayTouch(this.#standingOf(caller), job.owner)) {
      throw new JobError(
        'foreign-job',
        `job ${id} belongs to another session; only its owner, given as the caller, can reach it`,
      )
    }
    return job
  }

  /** The listed jobs that the caller reaches, in start order. */
  jobsOf(handle: Owner | undefined): JobRecord[] {
    const caller = this.#standingOf(handle)
    const jobs: JobRecord[] = []
    for (const lineage of [this.lineages.get(undefined), caller?.lineage]) {
      for (const owner of lineage?.owners ?? []) {
        if (mayTouch(caller, owner))
          for (const job of owner.jobs) if (job.startOrder !== undefined) jobs.push(job)
      }
    }
    return jobs.sort((a, b) => a.startOrder! - b.startOrder!)
  }

  #standingOf(handle: Owner | undefined): OwnerRecord | undefined {
    const owner = handle && this.handles.get(handle)
    return owner && this.owners.has(owner) ? owner : undefined
  }
}
