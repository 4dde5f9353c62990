// One real registry, and all that the test holds of it.
import type { AnyActorRef, InspectionEvent } from 'xstate'
import { createJobRegistry, JobError } from 'xstate-jobs'
import type { JobRegistry, JobScope, JobSnapshot, Notices } from 'xstate-jobs'
import { createVirtualClock } from 'xstate-jobs/testing'
import { openMemoryStore } from '../memory-store.js'
import type { Handle, Job } from './facts.js'
import type { Command, Program } from './programs.js'
import { beginWork } from './work.js'

export const stopTimeoutMs = 50

export class Host {
  readonly clock = createVirtualClock()
  readonly registry: JobRegistry
  readonly store: ReturnType<typeof openMemoryStore> | undefined
  readonly jobs: Job[] = []
  readonly handles: Handle[] = []
  readonly scopes: JobScope[] = []
  readonly notices: Notices[] = []
  readonly undos: (() => void)[] = []
  readonly aborts: AbortController[] = []
  /** Each settles a promise that the registry was given, by `wake` or `awaitOnDispose`. */
  readonly settlers: ((succeeds: boolean) => void)[] = []
  /** The promises that the registry gave, and that have yet to settle. */
  readonly pending = new Set<Promise<unknown>>()
  /** What each listener has heard. The first hears everything. */
  readonly hearings: string[][] = []
  /** The registry contains what a callback throws, so broken invariants are collected. */
  readonly broken: string[] = []
  latestOwnerActor: AnyActorRef | undefined
  isClosing = false
  jobsMade = 0

  constructor(
    { hasStore, maxConcurrentJobsPerOwner, maxFinishedJobsPerOwner }: Program,
    earlier: Host | undefined,
    /** The situations that the programs have reached, and the methods that they have called. */
    readonly met: Set<string>,
    readonly perform: (host: Host, commands: Command[], from?: string) => void,
  ) {
    if (earlier) this.#inherit(earlier)
    const reattach = (id: string) => {
      met.add('a job is found again')
      return beginWork(this, this.jobWithId(id))
    }
    this.store = hasStore ? openMemoryStore({ disk: earlier?.store?.disk, reattach }) : undefined
    const registry = createJobRegistry({
      maxConcurrentJobsPerOwner,
      maxFinishedJobsPerOwner,
      stopTimeoutMs,
      store: this.store,
      clock: this.clock,
      inspectLabels: true,
      inspect: (event) => this.#inspect(event),
      onWarning: (message) => this.#hearWarning(message),
    })
    this.registry = new Proxy(registry, {
      get: (_target, name) => (met.add(String(name)), Reflect.get(registry, name)),
    })
  }

  check(holds: unknown, invariant: string, subject?: Job): void {
    if (!holds) this.broken.push(subject ? `${invariant}: ${subject.label} (${subject.id})` : invariant)
  }

  meet(situation: string, happened: unknown = true): void {
    if (happened) this.met.add(situation)
  }

  jobOf = ({ label }: Pick<JobSnapshot, 'label'>) => this.jobs.find((job) => job.label === label)!

  jobWithId = (id: string) => this.jobs.findLast((job) => job.id === id)!

  /** Gives the test a way to the job's state that outlasts its record, and that keeps no output alive. */
  hold(job: Job, id: string): void {
    job.id = id
    if (job.held) return
    job.held = this.registry.hold(id)
    job.held.release()
  }

  track<Value>(promise: PromiseLike<Value>, then: (value: Value) => void = () => {}): void {
    const tracked: Promise<unknown> = Promise.resolve(promise)
      .then(then)
      .catch((error: unknown) => this.allowRefusal(error))
      .finally(() => this.pending.delete(tracked))
    this.pending.add(tracked)
  }

  /** A command may be refused, or pass on what the test threw. Any other error is a fault. */
  allowRefusal(error: unknown): void {
    const isOurs = error instanceof Error && error.message.endsWith('on purpose')
    this.check(error instanceof JobError || isOurs, `only refusals are thrown: ${(error as Error).stack}`)
  }

  #inherit({ jobs, jobsMade, store }: Host): void {
    this.jobsMade = jobsMade
    for (const { id, label, plan, ending, tellings, reportedBy } of jobs) {
      if (!id || !store?.disk.jobs[id]) continue
      const known = { ...(ending && { ending }), ...(reportedBy && { reportedBy }) }
      this.jobs.push({
        id,
        label,
        plan,
        tellings,
        ...known,
        handle: undefined,
        offers: [],
        story: ['stored'],
      })
    }
  }

  #inspect({ type, actorRef }: InspectionEvent): void {
    if (type !== '@xstate.actor') return
    const actor = actorRef as AnyActorRef
    const [id = '', label] = actor.id.split(': ')
    if (label) Object.assign(this.jobOf({ label }), { id, actor })
    else if (id === 'owner' || id === 'share') this.latestOwnerActor = actor
  }

  #hearWarning(message: string): void {
    const job = this.jobWithId(/^job (\S+?):? /.exec(message)?.[1] ?? '')
    if (job && message.includes('was dropped before')) job.tellings.push('dropped')
    else if (job && message.endsWith('work may be orphaned')) job.offers.push('failed')
    else this.check(/on purpose$|still busy after/.test(message), `no other warning is given: ${message}`)
  }
}
