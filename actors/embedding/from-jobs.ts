import type { ActorLogic } from 'xstate'
import { isTerminal, succeeded, type Json } from '../../machines/contract/job.js'
import type { JobStart } from '../../machines/contract/registry.js'
import { rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import { stopOrAbandon } from '../lifecycle/stop.js'
import type { JobRecord } from '../state/records.js'
import { embeddedLogic, type EmbeddedActor } from './embedded-logic.js'
import {
  checkMayStart,
  checkOptions,
  detachedError,
  openSession,
  orFail,
  reopened,
  savePoint,
} from './invocation.js'
import {
  valueFor,
  type Declare,
  type FromInput,
  type InvocationOptions,
  type JobCommand,
  type JobsActorSnapshot,
} from './protocol.js'
import { isFailure, JobFailedError, unstartedResult, type JobResult } from './results.js'
import type { JobFollower } from './session.js'

type Kill = JobCommand & { type: 'job.kill' }
type Context = JobsActorSnapshot['context']

/** The actor logic that `fromJobs` returns. */
export type JobsLogic<Input = unknown, Data = Json> = ActorLogic<JobsActorSnapshot<Data>, Kill, Input>

/** The options of `fromJobs`. */
export interface FromJobsOptions<Input = unknown> extends InvocationOptions<Input> {
  /** The most jobs that run at once. Default: the registry's `maxConcurrentJobsPerOwner`. */
  concurrency?: FromInput<Input, number> | undefined
}

/**
 * Many jobs, invoked as one promise. `onDone` gets their results in the order given. The first failure stops the rest,
 * and once they have gone `onError` gets a `JobFailedError` with every result. Leaving the state kills the jobs.
 */
export function fromJobs<Input = unknown, Data = Json>(
  declare: Declare<Input, readonly JobStart<Data>[]>,
  options: FromJobsOptions<Input> = {},
): JobsLogic<Input, Data> {
  checked('declare', declare, rules.function)
  checkOptions(options, ['concurrency'])
  if (typeof options.concurrency !== 'function') checked('concurrency', options.concurrency ?? 1, rules.limit)
  const logic = embeddedLogic<JobsActorSnapshot, Kill, Input, never>({
    initial: {
      status: 'active',
      output: undefined,
      error: undefined,
      context: { counts: countsOf([], undefined), jobs: [] },
    },
    begin(actor) {
      let batch: Batch<Input> | undefined
      orFail(actor, () => (batch = new Batch(actor, declare, options)).begin())
      return ({ type, reason = 'stopped on request' }) => type === 'job.kill' && batch?.stop({ reason })
    },
    needsInput: () => true,
    persist: reopened,
    restore: (state) => state,
  })
  return logic as unknown as JobsLogic<Input, Data>
}

/** The jobs of one invocation. */
class Batch<Input> {
  readonly #declarations: readonly JobStart<unknown>[]
  readonly #concurrency: number
  readonly #snapshots: Context['jobs']
  readonly #results: JobResult[] = []
  readonly #live = new Map<number, JobRecord | undefined>()
  #stopping: Context['stopping']
  /** What a start threw. It is the actor's error once the other jobs have gone. */
  #refusal: { error: unknown } | undefined
  /** Several jobs may end, or be started, in the middle of one step. */
  #isAdvancing = true

  constructor(
    readonly actor: EmbeddedActor<JobsActorSnapshot, Input>,
    declare: Declare<Input, readonly JobStart<unknown>[]>,
    readonly options: FromJobsOptions<Input>,
  ) {
    const { self, session, origin, state } = actor
    if (!origin)
      throw new JobError('restored', 'fromJobs cannot be restored, as its input was not saved as plain JSON')
    const saved = state.context.jobs
    openSession(actor, options)
    if (!saved.some(Boolean)) checkMayStart(actor)
    this.#declarations = checked('jobs', declare({ input: origin.input, system: self.system }), rules.jobList)
    if (saved.length > 0 && saved.length !== this.#declarations.length) {
      throw new JobError(
        'restored',
        `the snapshot has ${saved.length} jobs, but there are now ${this.#declarations.length}`,
      )
    }
    const concurrency = valueFor(options.concurrency ?? session.jobs.maxConcurrentJobsPerOwner, origin.input)
    this.#concurrency = checked('concurrency', concurrency, rules.limit)
    this.#snapshots = this.#declarations.map((_, index) => saved[index] ?? null)
    this.#stopping = state.context.stopping
  }

  begin(): void {
    const { session, state } = this.actor
    for (const [index, saved] of this.#snapshots.entries()) {
      if (!saved) continue
      session.resume(saved, state.context.persistent ?? false, this.#follower(index), () => {
        this.#live.delete(index)
        this.#snapshots[index] = null
        this.#advance(true)
      })
    }
    this.#show()
    const { isWaiting } = session
    session.inTurn(() => {
      this.#isAdvancing = false
      this.#advance(isWaiting)
    })
  }

  stop(stopping: NonNullable<Context['stopping']>): void {
    this.#stopping ??= stopping
    this.#advance(true)
  }

  /** Starts what there is room for, or stops what is live, and ends the actor when no job is left. */
  #advance(tellsParent: boolean): void {
    const { session } = this.actor
    if (this.#isAdvancing || session.hasEnded) return
    this.#isAdvancing = true
    for (const [index, snapshot] of this.#snapshots.entries()) {
      if (this.#stopping || this.#live.size >= this.#concurrency) break
      if (!snapshot) this.#start(index)
    }
    for (const job of this.#stopping ? this.#live.values() : []) {
      if (job?.status === 'running') stopOrAbandon(session.runtime, job, 'kill', this.#stopping!.reason)
    }
    this.#isAdvancing = false
    if (this.#live.size === 0) this.#finish()
    else this.#show(tellsParent)
  }

  #start(index: number): void {
    const { session } = this.actor
    const declaration = this.#declarations[index]!
    try {
      const owner = declaration?.owner ?? session.defaultOwner({ maxConcurrentJobs: this.#concurrency })
      session.start(declaration, owner, this.#follower(index), String(index))
    } catch (error) {
      this.#refuse(index, error)
    }
  }

  #refuse(index: number, error: unknown): void {
    this.#live.delete(index)
    this.#refusal ??= { error }
    this.stop({ reason: 'another job could not be started' })
  }

  #follower(index: number): JobFollower {
    const { update, fail } = this.actor
    this.#live.set(index, undefined)
    return {
      started: (job) => {
        this.#live.set(index, job)
        this.#snapshots[index] = job.snapshot()
        if (job.stored?.ticket !== undefined) update(() => ({ persistent: true }))
      },
      changed: ({ job }) => (this.#snapshots[index] = job),
      ended: (result) => {
        this.#live.delete(index)
        this.#results[index] = result
        this.#snapshots[index] = result.snapshot
        if (this.options.reject !== false && isFailure(result)) {
          this.#stopping ??= { reason: `job ${result.snapshot.id} did not succeed`, failure: index }
        }
        this.#advance(true)
      },
      detached: ({ job }) => {
        update(() => ({ detached: true }))
        fail(detachedError(job.id))
      },
      failed: (error) => this.#refuse(index, error),
    }
  }

  #show(tellsParent = false): void {
    const [jobs, stopping] = [[...this.#snapshots], this.#stopping]
    const context = { jobs, counts: countsOf(jobs, stopping), ...(stopping && { stopping }) }
    this.actor.update(() => context, tellsParent ? savePoint : undefined)
  }

  #finish(): void {
    const { session, finish, fail } = this.actor
    this.#show()
    if (this.#refusal) return fail(this.#refusal.error)
    const results = this.#declarations.map(
      (declaration, index) =>
        this.#results[index] ?? unstartedResult(declaration, this.#stopping!.reason, session.now()),
    )
    const failure = results[this.#stopping?.failure ?? results.findIndex(isFailure)]
    if (failure && this.options.reject !== false) fail(new JobFailedError(failure, results))
    else finish(results)
  }
}

function countsOf(jobs: Context['jobs'], stopping: Context['stopping']): Context['counts'] {
  const counts = { total: jobs.length, waiting: 0, running: 0, succeeded: 0, failed: 0, cancelled: 0 }
  for (const [index, job] of jobs.entries()) {
    if (!job) counts[stopping ? 'cancelled' : 'waiting']++
    else if (!isTerminal(job.status)) counts.running++
    else if (succeeded(job)) counts.succeeded++
    else counts[job.status === 'killed' && stopping && index !== stopping.failure ? 'cancelled' : 'failed']++
  }
  return counts
}
