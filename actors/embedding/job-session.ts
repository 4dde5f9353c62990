import type { EventObject } from 'xstate'
import type { JobSnapshot } from '../../machines/contract/job.js'
import type { JobRegistry, JobStart } from '../../machines/contract/registry.js'
import { describe } from '../../machines/validation.js'
import { ignore } from '../call-safely.js'
import { JobError } from '../job-error.js'
import { internalsOf } from '../registry-api.js'
import type { JobRecord } from '../state/records.js'
import { enclosureOf, holdOpen, type Enclosure } from './enclosure.js'
import { progressOf, type JobResult, type Progress } from './follow-job.js'
import { openPrivateRegistry } from './from-registry.js'
import {
  refused,
  type Declare,
  type FromJobOptions,
  type JobActorSnapshot,
  type JobCommand,
} from './protocol.js'
import { resolveRegistry } from './registry-source.js'
import { findStored, isLeftBehind, lostInRestore, ownerIdFor } from './restored.js'
import type { Beginning, Session } from './session-logic.js'
import { JobTracker } from './track-jobs.js'
import { takeTurn, type Turn } from './turns.js'

type Context = JobActorSnapshot['context']

/** The life of one actor that `fromJob` made. */
export class JobSession<Input> implements Session<JobCommand> {
  readonly #enclosure: Enclosure | undefined
  readonly #turn: Turn
  /** What came before the job could start. */
  #waiting: JobCommand[] | undefined
  #private: JobRegistry | undefined
  #tracker: JobTracker | undefined
  #job: JobRecord | undefined

  constructor(
    readonly declare: Declare<Input, unknown>,
    readonly options: FromJobOptions<Input>,
    readonly actor: Beginning<JobActorSnapshot, Input>,
  ) {
    const { self, origin, state } = actor
    this.#enclosure = enclosureOf(self)
    this.#turn = takeTurn(self)
    if (origin === 'restored') this.#orFail(() => this.#resume(state.context))
    else if (!this.#turn.ahead) this.#orFail(() => this.#start(origin.input))
    else {
      this.#waiting = []
      void this.#turn.ahead.then(() => this.#orFail(() => this.#startLate(origin.input)))
    }
  }

  obey(command: JobCommand): void {
    if (this.#waiting) return void this.#waiting.push(command)
    if (!this.#job) return
    try {
      this.#tracker!.steer(this.#job, command)
    } catch (error) {
      this.#note('tracked.refused', {}, refused(error))
    }
  }

  end(reason: string): void {
    this.#waiting = undefined
    const gone = this.#tracker?.end(reason)
    void this.#private?.dispose()
    this.#turn.end(gone)
    holdOpen(this.#enclosure, gone)
  }

  #startLate(input: Input): void {
    const waiting = this.#waiting
    if (!waiting) return
    this.#waiting = undefined
    const kill = waiting.find((command) => command.type === 'job.kill')
    this.#start(input, kill && ((job) => neverRun(job, kill.reason)))
    // A host that persists the parent on each change has yet to save this job's id.
    const { self } = this.actor
    this.#note('tracked.changed', {}, {
      type: `xstate.snapshot.${self.id}`,
      snapshot: self.getSnapshot(),
    } as EventObject)
    if (!kill) for (const command of waiting) this.obey(command)
  }

  #start(input: Input, replace = (job: JobStart<unknown>) => job): void {
    const { self, system } = this.actor
    const { registry, inspectLabels } = this.options
    const job = this.declare({ input, system })
    if (!job)
      throw new JobError('invalid-job', 'invalid job: the function given to fromJob() must return one')
    const shared = registry ? resolveRegistry(registry, input, self) : this.#enclosure?.jobs
    if (job.owner && !shared) {
      const remedy = 'give its registry too, as fromJob(declare, { registry })'
      throw new JobError('invalid-argument', `invalid owner: ${remedy}`)
    }
    const jobs = shared ?? (this.#private = openPrivateRegistry(self, { inspectLabels }))
    this.#tracker = job.owner
      ? new JobTracker(self, jobs, job.owner)
      : JobTracker.owning(self, jobs, ownerIdFor(self))
    this.#follow(this.#tracker.start(replace(job)))
  }

  #resume({ job: saved, persistent }: Context): void {
    if (!saved) throw new JobError('restored', 'a restored job is never started; enter its state again')
    try {
      const job = this.#find(saved)
      if (job) return this.#follow(job)
    } catch (cause) {
      // To call it lost would invite a retry beside work that may still be running.
      const message = `job ${saved.id} may still be running, and could not be found again: ${describe(cause)}`
      if (persistent) throw new JobError('restored', message, { cause })
    }
    const lost = lostInRestore(saved, this.actor.self)
    this.#finish(lost, { job: lost.snapshot, tail: '' })
  }

  /** Undefined if its store no longer has the job. It throws if there is no telling. */
  #find(saved: JobSnapshot): JobRecord | undefined {
    const { self } = this.actor
    const { registry } = this.options
    const jobs = registry && resolveRegistry(registry, undefined as Input, self)
    if (!jobs || !internalsOf(jobs).runtime.journal) throw new Error('its registry has no store')
    const { ownerSession } = saved
    if (isLeftBehind(jobs, ownerSession)) this.#tracker = JobTracker.owning(self, jobs, ownerSession)
    const job = findStored(jobs, saved)
    const { runtime } = internalsOf(jobs)
    if (job) this.#tracker ??= new JobTracker(self, jobs, job.owner.handle!)
    else if (!runtime.handlesById.has(ownerSession)) {
      throw new Error(`create its owner ${ownerSession} before the machine starts`)
    } else if (!runtime.jobs.has(saved.id) && runtime.journal!.store.has?.(saved.id)) {
      throw new Error('another host holds it')
    }
    return job
  }

  #follow(job: JobRecord): void {
    const { watch: patterns } = this.options
    this.#job = job
    this.#note('tracked.started', {
      ...progressOf(job),
      ...(job.stored?.ticket !== undefined && { persistent: true }),
    })
    this.#tracker!.follow(job, {
      changed: (progress) => this.#note('tracked.changed', progress),
      ended: (result, progress) => this.#finish(result, progress),
      detached: (progress) => {
        const message = `job ${job.id} goes on without this host, whose registry was disposed of`
        this.#fail(new JobError('closed', message), { ...progress, detached: true })
      },
      watch: patterns && {
        patterns,
        from: this.actor.state.context.matched,
        matched: (name, line, matched) =>
          this.#note('tracked.matched', { matched }, { type: 'job.matched', name, line } as EventObject),
        failed: (error) => this.#fail(error),
      },
    })
  }

  #note(type: string, change: Partial<Context>, news?: EventObject): void {
    this.actor.update(type, (state) => ({ ...state, context: { ...state.context, ...change } }), news)
  }

  #finish(output: JobResult, progress: Progress): void {
    this.actor.update('tracked.ended', ({ context }) => ({
      status: 'done',
      output,
      error: undefined,
      context: { ...context, ...progress },
    }))
  }

  #fail(error: unknown, change?: Partial<Context>): void {
    this.actor.update('tracked.failed', ({ context }) => ({
      status: 'error',
      output: undefined,
      error,
      context: { ...context, ...change },
    }))
  }

  #orFail(step: () => void): void {
    try {
      step()
    } catch (error) {
      this.#fail(error)
    }
  }
}

/** In place of a job that was killed before its turn came. */
function neverRun({ kind, label }: JobStart<unknown>, reason = 'stopped on request'): JobStart {
  const detail = `${reason}; it had not started`
  return { kind, label, run: () => ({ cancel: ignore, done: Promise.resolve({ status: 'killed', detail }) }) }
}
