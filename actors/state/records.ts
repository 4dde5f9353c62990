// The registry's records of jobs and owners. A record has only what is not in the chart of its job or owner.
import type { AnyActorRef } from 'xstate'
import type { OwnerIdentity } from '../../machines/access.js'
import { isTerminal } from '../../machines/contract/job.js'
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
import type { StoredInvocation, StoredJob } from '../../machines/contract/store.js'
import type { jobMachine } from '../../machines/job-machine.js'
import type { ownerMachine } from '../../machines/owner-machine.js'
import type { OwnerChartEvent } from '../../machines/owner-setup.js'
import type { JobOutput } from '../output/job-output.js'
import type { ChartRunner } from '../xstate/chart-runner.js'
import { FinishedJobs, type Retained } from './finished-jobs.js'
import type { Journal } from './journal.js'
import type { Scope } from './scope.js'

/** What listeners are told. Only a removal has more than one job. */
export interface Change {
  type: JobChange['type']
  owner: OwnerRecord
  jobs: JobRecord[]
}

/** The part of a job's record that is dropped when the job ends or is detached. */
export interface LiveJob {
  readonly chart: ChartRunner<typeof jobMachine>
  /** The job's owner, or a share of it. Disposing of this handle stops the job. */
  readonly startedWith: OwnerRecord
  hooks: JobHooks
  /** What is left of `timeoutMs` at the start. */
  deadlineMs?: number | undefined
  clearTimer?: (() => void) | undefined
  /** The owners of its own jobs, for sending them events. */
  childOwners?: Set<OwnerRecord>
  /** The actors below which inspectors see a mirror of it. */
  mirroredBelow?: AnyActorRef[]
  /** The callbacks that were given to `addWaiter`. */
  waits?: Set<() => void>
  /** The producer's `cancel` is on the stack. */
  isInCancel?: boolean
  /** What a `cancel` threw, for the warning. */
  cancelError?: unknown
}

/** Read from the job's chart while it is live, and kept as `finalState` afterwards. */
export interface JobState {
  status: JobStatus
  detail?: string | undefined
  finishedAt?: number | undefined
  inForeground?: boolean | undefined
}

export class JobRecord implements Retained {
  id: JobId
  readonly kind: JobKind
  readonly label: string
  declare readonly name?: string
  readonly outputLimitBytes: number | undefined
  terminal: TerminalSize | undefined
  readonly startedAt: number
  startOrder = 0
  finishOrder = 0
  heapIndex = -1
  reported = false
  /** The log of a job that streams. */
  stream: JobOutput | undefined
  /** The parts of the outcome that no inspector may see. `json` is its `data`. They show once the job has ended. */
  result: { json?: Json | undefined; output?: JobOutput | undefined; error?: unknown } | undefined
  /** How many readers are using its output. While there are any, dropping the record does not free the output. */
  declare readers?: number
  /** A `wake` that tells of its ending is under way. That call may go on after its notices actor has closed. */
  declare isBeingDelivered?: boolean
  /** The actor that started it. This is unset if the same actor made its owner, whose `maker` then names it. */
  declare starter?: WeakRef<AnyActorRef>
  /** What a restored machine recognises the job by. */
  declare invocation?: StoredInvocation | undefined
  /** Set once the store has the job. With a `ticket`, the work outlives this host. */
  stored: ({ journal: Journal } & Pick<StoredJob, 'ticket' | 'stopTimeoutMs' | 'transient'>) | undefined
  /** Undefined until the job has an actor, and again once it has ended or this host has detached from it. */
  live: LiveJob | undefined
  finalState: JobState | undefined

  constructor(
    facts: Pick<JobSnapshot, 'id' | 'kind' | 'label' | 'startedAt'> & {
      name?: string | undefined
      outputLimitBytes?: number | undefined
      terminal?: TerminalSize | undefined
    },
    /** Never a share: the jobs of a share are listed, kept and announced with those of its owner. */
    readonly owner: OwnerRecord,
  ) {
    this.id = facts.id
    this.kind = facts.kind
    this.label = facts.label
    if (facts.name !== undefined) this.name = facts.name
    this.outputLimitBytes = facts.outputLimitBytes
    this.terminal = facts.terminal && { columns: facts.terminal.columns, rows: facts.terminal.rows }
    this.startedAt = facts.startedAt
  }

  get state(): JobState {
    if (!this.live) return this.finalState!
    const { value, context } = this.live.chart.state
    const { detail, finishedAt, inForeground } = context
    if (typeof value === 'string') return { status: value, detail, finishedAt, inForeground }
    return { status: 'running' in value ? 'running' : 'stopping', inForeground }
  }

  get status(): JobStatus {
    return this.state.status
  }

  /** A job that is in the foreground, or ended there, is in no list and is not announced. */
  get isListed(): boolean {
    return !this.state.inForeground
  }

  get output(): JobOutput | undefined {
    return this.stream ?? (this.result && isTerminal(this.status) ? this.result.output : undefined)
  }

  markReported(): void {
    if (this.reported) return
    this.reported = true
    this.owner.unreported.delete(this)
    this.owner.finished.moveForward(this)
    this.save()
    this.owner.refreshViews()
  }

  /** Keeps the output readable until the returned function is called, even if the record is dropped. */
  keepOutputReadable(): Undo {
    let isReading = true
    this.readers = (this.readers ?? 0) + 1
    return () => {
      if (isReading && --this.readers! === 0 && !this.owner.jobs.has(this)) this.output?.release()
      isReading = false
    }
  }

  /** Passes the job's state on to its output and to the store, and says whether the store has it. */
  save(): boolean {
    if (this.reported && !this.live) this.output?.markReported()
    if (!this.stored) return false
    const { invocation } = this
    const { journal, ...forNextHost } = this.stored
    const { ownerSession: _, ...snapshot } = this.snapshot()
    return journal.save({
      ...snapshot,
      ...this.owner.storedAs,
      ...this.output?.stored,
      ...forNextHost,
      ...(invocation && { invocation }),
    })
  }

  snapshot({ status, detail, finishedAt } = this.state): JobSnapshot {
    const { id, kind, label, startedAt, reported, owner, result } = this
    const snapshot: JobSnapshot = { id, kind, label, status, startedAt, reported }
    if (this.name !== undefined) snapshot.name = this.name
    if (owner.id !== undefined) snapshot.ownerSession = owner.id
    if (owner.parentJob) snapshot.parentId = owner.parentJob.id
    if (this.outputLimitBytes !== undefined) snapshot.outputLimitBytes = this.outputLimitBytes
    if (this.terminal) snapshot.terminal = { ...this.terminal }
    if (detail !== undefined) snapshot.detail = detail
    if (finishedAt !== undefined) snapshot.finishedAt = finishedAt
    if (result?.json !== undefined && isTerminal(status)) snapshot.data = copyOf(result.json)
    return snapshot
  }
}

/** The copy shares its strings, so a long one, such as a captured stdout, adds nothing to the cost of a snapshot. */
function copyOf(value: Json): Json {
  if (typeof value !== 'object' || value === null) return value
  const copy = (Array.isArray(value) ? [...value] : { ...(value as object) }) as Record<string, Json>
  for (const key of Object.keys(copy)) copy[key] = copyOf(copy[key]!)
  return copy
}

/** The handles that have one id, of which only the latest may start jobs. */
export interface SameId {
  latest: OwnerRecord | undefined
  readonly owners: Set<OwnerRecord>
}

/** One handle, or the stand-in owner of all unowned jobs. Its phase and its counts are in its chart. */
export class OwnerRecord implements OwnerIdentity {
  handle: Owner | undefined
  /** The live jobs that were started with this very handle. */
  readonly liveJobs = new Set<JobRecord>()
  /** The records of all its jobs, those of its shares included. For a share this is empty. */
  readonly jobs = new Set<JobRecord>()
  readonly finished = new FinishedJobs<JobRecord>()
  /** The finished jobs that it has yet to be told of, oldest first. */
  readonly unreported = new Set<JobRecord>()
  /** How many jobs had their records dropped before it was told of them. */
  droppedUnreported = 0
  /** Finished foreground jobs whose output is kept, oldest first. */
  keptOutputs: JobRecord[] | undefined
  notices: { close(): void; remind(): void } | undefined
  /** Made on demand, because few owners are asked for their signal and aborting one is slow. */
  abort: AbortController | undefined
  clearTimer: (() => void) | undefined
  /** Why its jobs are stopped, where there is more to say than that it was disposed of. */
  reason: string | undefined
  /** The job or the owner that waits for it to close. */
  parent: LiveJob | OwnerRecord | undefined
  declare childOwners?: Set<OwnerRecord>
  /** The embedding actor, such as one of `fromOwner`, that created this owner for itself. */
  declare maker?: WeakRef<AnyActorRef>
  /** The stored records of the jobs that machines invoked outlast its disposal. */
  declare keepsInvokedJobs?: boolean
  /** The owner id that its jobs are stored under, where that is not its own. */
  declare storedId?: string
  resolveGone!: () => void
  readonly gone = new Promise<void>((resolve) => (this.resolveGone = resolve))

  constructor(
    readonly id: string | undefined,
    readonly chart: ChartRunner<typeof ownerMachine>,
    /** Its listeners and its controllers. */
    readonly scope: Scope<Change>,
    readonly sameId: SameId,
    /** The job whose own jobs these are. */
    readonly parentJob: JobRecord | undefined,
    /** The handle that this is a share of. */
    readonly shareOf: OwnerRecord | undefined,
    /** Has each `jobs.view()` check its list, after a change that listeners are not told of. */
    readonly refreshViews: () => void,
  ) {}

  /** Its teardown has not begun. */
  get isOpen(): boolean {
    return this.chart.state.hasTag('open')
  }

  /** This owner, or for a share the owner that has its jobs' records. */
  get root(): OwnerRecord {
    return this.shareOf?.root ?? this
  }

  /** A job's own jobs are stored under the owner at the top, which is the one that a later host will create. */
  get storedAs(): Pick<StoredJob, 'ownerSession'> {
    const id = this.storedId ?? this.id
    return this.parentJob?.owner.storedAs ?? (id === undefined ? {} : { ownerSession: id })
  }

  /** A job counts in the handle that started it, and in each handle that this is a share of. */
  count(event: OwnerChartEvent): void {
    this.chart.send(event)
    this.shareOf?.count(event)
  }
}
