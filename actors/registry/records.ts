// What the registry holds for each job and each owner, beside their actors.
import type { AnyActorRef } from 'xstate'
import type { Standing } from '../../machines/access.js'
import type {
  JobId,
  JobKind,
  JobSnapshot,
  JobStatus,
  Json,
  TerminalSize,
} from '../../machines/contract/job.js'
import type { JobChange, Owner, Undo } from '../../machines/contract/owner.js'
import type { JobHooks } from '../../machines/contract/producer.js'
import type { StoredJob } from '../../machines/contract/store.js'
import type { jobMachine } from '../../machines/job-machine.js'
import type { ownerMachine } from '../../machines/owner-machine.js'
import type { Refusal } from '../../machines/registry-machine.js'
import type { Interpreter } from '../interpreter.js'
import type { JobOutput } from '../output/job-output.js'
import { FinishedJobs, type Retained } from './finished-jobs.js'
import type { Journal } from './journal.js'
import type { Scope } from './scope.js'

/** An item on an owner's stream. Only a removal has more than one job. */
export interface Change {
  type: JobChange['type']
  owner: OwnerRecord
  jobs: JobRecord[]
}

/** All that a job holds only until it settles. */
export interface LiveJob {
  readonly chart: Interpreter<typeof jobMachine>
  hooks: JobHooks
  /** What is left of `timeoutMs` at the start. */
  deadlineMs?: number | undefined
  clearTimer?: (() => void) | undefined
  ownOwners?: Set<OwnerRecord>
  /** Puts on the record the data and output of an outcome that waits for those owners. */
  keepResult?: () => void
  /** `cancel` is on the stack. */
  cancelling?: boolean
  /** What a `cancel` threw, for the warning. */
  fault?: unknown
}

/** What is left of a job's actor once the record is final. */
interface Ended {
  status: JobStatus
  detail?: string | undefined
  finishedAt?: number | undefined
}

export class JobRecord implements Retained {
  id: JobId
  readonly kind: JobKind
  readonly label: string
  readonly outputLimitBytes: number | undefined
  readonly terminal: TerminalSize | undefined
  readonly startedAt: number
  /** Undefined while the job is in no list: in the foreground, or kept from there. */
  startOrder: number | undefined
  reported = false
  finishOrder = 0
  heapIndex = -1
  /** The outcome's `data`, as JSON. */
  json: string | undefined
  /** What the work threw. Few jobs have this field or the next. */
  declare error?: unknown
  /** How many readers have yet to finish with its output, which then outlasts the record. */
  declare readers?: number
  /** The actor that started it, unless that made its owner too. */
  declare starter?: WeakRef<AnyActorRef>
  /** A streaming job's log, or any other job's final output. */
  output: JobOutput | undefined
  /** Set once the store has the job, with what the next host needs if the work would outlive this one. */
  stored: ({ journal: Journal } & Pick<StoredJob, 'ticket' | 'stopTimeoutMs' | 'transient'>) | undefined
  state: LiveJob | Ended = { status: 'running' }

  constructor(
    facts: Pick<JobSnapshot, 'id' | 'kind' | 'label' | 'startedAt'> & {
      outputLimitBytes?: number | undefined
      terminal?: TerminalSize | undefined
    },
    readonly owner: OwnerRecord,
  ) {
    this.id = facts.id
    this.kind = facts.kind
    this.label = facts.label
    this.outputLimitBytes = facts.outputLimitBytes
    this.terminal = facts.terminal && { columns: facts.terminal.columns, rows: facts.terminal.rows }
    this.startedAt = facts.startedAt
  }

  /** Undefined once the ending is committed, or the host has detached from the work. */
  get live(): LiveJob | undefined {
    return 'chart' in this.state ? this.state : undefined
  }

  get standing(): Ended {
    if (!('chart' in this.state)) return this.state
    const { value, context } = this.state.chart.state
    return { status: value, detail: context.detail, finishedAt: context.finishedAt }
  }

  get status(): JobStatus {
    return 'chart' in this.state ? this.state.chart.state.value : this.state.status
  }

  markReported(): void {
    if (this.reported) return
    this.reported = true
    this.owner.untold.delete(this)
    this.owner.finished.promote(this)
    this.save()
    this.owner.touch()
  }

  /** Keeps the output until the returned function is called. */
  hold(): Undo {
    let isHeld = true
    this.readers = (this.readers ?? 0) + 1
    return () => {
      if (isHeld && --this.readers! === 0 && !this.owner.jobs.has(this)) this.output?.release()
      isHeld = false
    }
  }

  /** Tells those who keep the record and the output how the job stands, and says whether the store has it. */
  save(): boolean {
    if (this.reported && !this.live) this.output?.markReported()
    if (!this.stored) return false
    const { journal, ...forNextHost } = this.stored
    const { ownerSession: _, ...snapshot } = this.snapshot()
    return journal.save({
      ...snapshot,
      ...this.owner.storedAs,
      ...this.output?.stored,
      ...forNextHost,
    })
  }

  snapshot(): JobSnapshot {
    const { id, kind, label, startedAt, reported, owner } = this
    const { status, detail, finishedAt } = this.standing
    const snapshot: JobSnapshot = { id, kind, label, status, startedAt, reported }
    if (owner.id !== undefined) snapshot.ownerSession = owner.id
    if (owner.parent) snapshot.parentId = owner.parent.id
    if (this.outputLimitBytes !== undefined) snapshot.outputLimitBytes = this.outputLimitBytes
    if (this.terminal) snapshot.terminal = { ...this.terminal }
    if (detail !== undefined) snapshot.detail = detail
    if (finishedAt !== undefined) snapshot.finishedAt = finishedAt
    if (this.json !== undefined) snapshot.data = JSON.parse(this.json) as Json
    return snapshot
  }
}

/** One exact handle, or the holder of all unowned jobs. Its phase and its slots are its chart's. */
export class OwnerRecord implements Standing {
  handle: Owner | undefined
  readonly jobs = new Set<JobRecord>()
  readonly finished = new FinishedJobs<JobRecord>()
  /** The unreported endings, oldest first, and how many more went with their records. */
  readonly untold = new Set<JobRecord>()
  droppedUntold = 0
  /** Finished foreground jobs whose output is kept, oldest first. */
  kept: JobRecord[] | undefined
  notices: { close(): void; remind(): void } | undefined
  /** The chart's answer to the latest request. */
  verdict: 'admitted' | Refusal | undefined
  /** Made on demand, because few owners are asked for their signal and aborting one is slow. */
  abort: AbortController | undefined
  clearTimer: (() => void) | undefined
  /** Why its jobs are killed, where there is more to say than that it was disposed of. */
  reason: string | undefined
  /** The actor whose owner it is. */
  declare maker?: WeakRef<AnyActorRef>
  left!: () => void
  readonly gone = new Promise<void>((resolve) => (this.left = resolve))

  constructor(
    readonly id: string | undefined,
    readonly chart: Interpreter<typeof ownerMachine>,
    /** Those who read its stream of changes, and its controllers. */
    readonly scope: Scope<Change>,
    readonly lineage: { latest: OwnerRecord | undefined; owners: Set<OwnerRecord> },
    /** The job whose own jobs these are. */
    readonly parent: JobRecord | undefined,
    /** Says that a list has changed in a way that the stream does not carry. */
    readonly touch: () => void,
  ) {}

  /** Its teardown has not begun. */
  get isOpen(): boolean {
    const { value } = this.chart.state
    return value === 'current' || value === 'replaced'
  }

  /** A job's own jobs are stored under the owner at the top, which is the one that a later host will create. */
  get storedAs(): Pick<StoredJob, 'ownerSession'> {
    return this.parent?.owner.storedAs ?? (this.id === undefined ? {} : { ownerSession: this.id })
  }
}
