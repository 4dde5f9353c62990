import type { Actor } from 'xstate'
import type { JobId, JobKind, JobSnapshot, JobStatus, Json } from '../../machines/contract/job.js'
import type { JobHooks } from '../../machines/contract/producer.js'
import type { StoredJob } from '../../machines/contract/store.js'
import type { JobContext, jobMachine } from '../../machines/job-machine.js'
import { StreamedOutput, type JobOutput } from '../output/job-output.js'
import type { WriteTimes } from '../output/write-times.js'
import type { Retained } from './finished-jobs.js'
import type { OwnerRecord } from './owners.js'

export interface Waiter {
  /** Whether its release tells the owner of the ending. */
  readonly reports: boolean
  release(): void
}

/** All that a job holds only until it settles. */
export interface LiveJob {
  readonly actor: Actor<typeof jobMachine>
  readonly hooks: JobHooks
  readonly stopTimeoutMs: number
  /** Clears the deadline while the job runs, and the bound on stopping afterwards. */
  clearTimer: (() => void) | undefined
  waiters: Set<Waiter> | undefined
  /** `cancel` is on the stack. */
  cancelling: boolean
}

/** What never changes about a job. */
export type JobFacts = Pick<JobSnapshot, 'id' | 'kind' | 'label' | 'startedAt'> & {
  outputLimitBytes?: number | undefined
}

/** What is left of a job's actor once it has reached a final state. */
interface ChartState {
  readonly value: JobStatus
  readonly context: JobContext
}

export class JobRecord implements Retained {
  readonly id: JobId
  readonly kind: JobKind
  readonly label: string
  readonly outputLimitBytes: number | undefined
  readonly startedAt: number
  reported = false
  finishOrder = 0
  heapIndex = -1
  /** The outcome's `data`, as JSON. */
  json: string | undefined
  /** A streaming job's log, or any other job's final output. */
  output: JobOutput | undefined
  declare writeTimes?: WriteTimes
  /** What the next host needs to take the work over. Set only while the work would outlive this one. */
  handover: Pick<StoredJob, 'ticket' | 'stopTimeoutMs'> | undefined
  #state: LiveJob | ChartState

  constructor(
    facts: JobFacts,
    readonly owner: OwnerRecord,
    readonly startOrder: number,
    state: LiveJob | ChartState,
  ) {
    this.id = facts.id
    this.kind = facts.kind
    this.label = facts.label
    this.outputLimitBytes = facts.outputLimitBytes
    this.startedAt = facts.startedAt
    this.#state = state
  }

  /** Undefined once the ending is committed, or the host has detached from the work. */
  get live(): LiveJob | undefined {
    return 'actor' in this.#state ? this.#state : undefined
  }

  get status(): JobStatus {
    return this.#chart.value
  }

  get #chart(): ChartState {
    return 'actor' in this.#state ? this.#state.actor.getSnapshot() : this.#state
  }

  /** Keeps the final state, and lets the actor and the producer's closures go. */
  commit(finishOrder: number): void {
    const { value, context } = this.#chart
    this.#state = { value, context }
    this.finishOrder = finishOrder
  }

  /** Takes up the producer's offer to outlive the host, if it makes one. */
  prepareHandover({ hooks: { persistence }, stopTimeoutMs }: LiveJob): void {
    this.handover = persistence && { ticket: persistence.ticket, stopTimeoutMs }
  }

  markReported(): void {
    if (this.reported) return
    this.reported = true
    this.owner.finished.promote(this)
    this.save()
  }

  /** Tells those who keep the record and the output how the job stands. */
  save(): void {
    this.owner.journal?.save(this)
    if (this.reported && !this.live && this.output instanceof StreamedOutput) this.output.log.markReported?.()
  }

  snapshot(): JobSnapshot {
    const { id, kind, label, startedAt, reported } = this
    const { value: status, context } = this.#chart
    const snapshot: JobSnapshot = { id, kind, label, status, startedAt, reported }
    if (this.owner.id !== undefined) snapshot.ownerSession = this.owner.id
    if (this.outputLimitBytes !== undefined) snapshot.outputLimitBytes = this.outputLimitBytes
    if (context.detail !== undefined) snapshot.detail = context.detail
    if (context.finishedAt !== undefined) snapshot.finishedAt = context.finishedAt
    if (this.json !== undefined) snapshot.data = JSON.parse(this.json) as Json
    return snapshot
  }
}
