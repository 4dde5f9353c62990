// The jobs of one embedded actor: when it may start them, how it finds them again after a restore, and their end.
import type { AnyActorRef } from 'xstate'
import { isTerminal, neverStarted, type JobSnapshot } from '../../machines/contract/job.js'
import type { OwnerOptions } from '../../machines/contract/options.js'
import type { Owner, Undo } from '../../machines/contract/owner.js'
import type { JobRegistry, JobStart } from '../../machines/contract/registry.js'
import { describe } from '../../machines/validation.js'
import { JobError } from '../job-error.js'
import { sendInput } from '../lifecycle/input.js'
import { mirrorJob } from '../lifecycle/mirror.js'
import { closeIfOrphaned } from '../lifecycle/owner-actor.js'
import { stop, stopOrAbandon } from '../lifecycle/stop.js'
import { internalsOf } from '../registry-api.js'
import { whenEndedOrDetached } from '../state/announcements.js'
import type { JobRecord, OwnerRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { now } from '../timer.js'
import { placeOf } from '../xstate/actor-tree.js'
import { enclosingRegistry, starters } from './enclosure.js'
import { followJob, type Follower } from './follow-job.js'
import { openPrivateRegistry } from './from-registry.js'
import { identify, isGeneratedId, noteFollowed, ownerIdFor, runOf } from './identity.js'
import type { JobCommand } from './protocol.js'
import { resolveRegistry, type RegistrySource } from './registry-source.js'
import { lostResult } from './results.js'
import { takeTurn, type Turn } from './turns.js'

export interface JobFollower extends Follower {
  /** The job has been started, or found. If one that was taken up proves never to have begun, this is called again. */
  started(job: JobRecord, isTakenUp: boolean): void
}

export interface SessionOptions<Input> {
  registry?: RegistrySource<Input> | undefined
  inspectLabels?: boolean | undefined
  key?: string | undefined
}

/** To call such a job lost would invite a retry beside work that may still be running. */
export function notFoundError({ id }: JobSnapshot, cause: unknown): JobError {
  const message = `job ${id} may still be running, and could not be found again: ${describe(cause)}`
  return new JobError('restored', message, { cause })
}

export class Session {
  hasEnded = false
  readonly #turn: Turn
  readonly #following = new Map<JobRecord, Undo>()
  readonly #controllers = new Map<Owner, Undo>()
  /** The owners that were made for this actor, and end with it. */
  readonly #ownOwners: OwnerRecord[] = []
  #waiting: (() => void)[] | undefined
  #jobs: JobRegistry | undefined
  #isPrivate = false
  #key: string | undefined

  constructor(readonly actor: AnyActorRef) {
    this.#turn = takeTurn(actor)
  }

  get jobs(): JobRegistry {
    return this.#jobs!
  }

  get runtime(): Runtime {
    return internalsOf(this.jobs).runtime
  }

  /** The jobs of the state that was just left are still there. */
  get isWaiting(): boolean {
    return this.#waiting !== undefined
  }

  /** Whether a job that an earlier host started for this invocation would be found, so that none can run twice. */
  get findsEarlierJobs(): boolean {
    return this.#key !== undefined || runOf(this.runtime, this.actor)?.isRestored === true
  }

  /** Finds the registry. Call this first. */
  open<Input>({ registry, inspectLabels, key }: SessionOptions<Input>, input: Input): void {
    const { actor } = this
    const shared = registry ? resolveRegistry(registry, input, actor) : enclosingRegistry(actor)
    if (key !== undefined && !(shared && internalsOf(shared).runtime.journal)) {
      throw new JobError(
        'unsupported',
        'a key needs a registry that has a store; give one as the option registry',
      )
    }
    this.#jobs = shared ?? openPrivateRegistry(actor, { inspectLabels })
    this.#isPrivate = !shared
    this.#key = key
    const leaving = runOf(this.runtime, actor)?.leftByEarlierHost() ?? []
    if (!this.#turn.ahead && leaving.length === 0) return
    this.#waiting = []
    void Promise.all([this.#turn.ahead, ...leaving.map(whenEndedOrDetached)]).then(() => this.#catchUp())
  }

  /** Takes the step now, or once the jobs of the state that was just left have gone. */
  inTurn(step: () => void): void {
    if (this.#waiting) this.#waiting.push(step)
    else step()
  }

  /**
   * Makes an owner that ends with this actor. Without an id it takes the one that was generated before a restore,
   * `earlierId`, if that owner's stored jobs are there to be taken up.
   */
  createOwner(id: string | undefined, options: OwnerOptions = {}, earlierId?: string): Owner {
    const { actor, runtime } = this
    const isLeftBehind = runtime.journal && isGeneratedId(earlierId) && !runtime.handlesById.has(earlierId)
    const owner = internalsOf(this.jobs).createOwner(
      id ?? (isLeftBehind ? earlierId : ownerIdFor(runtime, actor, this.#key)),
      options,
      placeOf(actor),
    )
    const record = runtime.handles.get(owner)!
    record.maker = new WeakRef(actor)
    // A machine that is restored from an older snapshot may come here again, after this actor has ended.
    record.keepsInvokedJobs = isGeneratedId(owner.id)
    this.#ownOwners.push(record)
    this.#control(owner)
    for (const restored of record.liveJobs) mirrorJob(runtime, restored, actor)
    return owner
  }

  /** The owner for jobs that declare none. */
  defaultOwner(options?: OwnerOptions): Owner {
    const run = this.#key === undefined ? runOf(this.runtime, this.actor) : undefined
    return run?.owner.handle ?? this.#ownOwners[0]?.handle ?? this.createOwner(undefined, options)
  }

  /** Starts a job, unless an earlier host had started it for the same purpose. `name` tells an actor's jobs apart. */
  start(job: JobStart<unknown>, owner: Owner, follower: JobFollower, name = ''): void {
    const { actor, runtime } = this
    if (this.#isPrivate && !runtime.handles.has(owner)) {
      throw new JobError(
        'invalid-argument',
        'invalid owner: give its registry too, as fromJob(declare, { registry })',
      )
    }
    this.#control(owner)
    const identity = identify(runtime, actor, job, name, this.#key)
    const earlier = identity?.claim(runtime.jobsOf(owner))
    if (!earlier) return this.#follow(this.#run(job, owner, identity?.forNewJob()), follower)
    this.#takeUp(earlier, follower, () => this.start(job, owner, follower, name))
  }

  /** Follows a job that the snapshot has. One that cannot be found is never started again. */
  resume(saved: JobSnapshot, isPersistent: boolean, follower: JobFollower, startAfterAll?: () => void): void {
    let job: JobRecord | undefined
    try {
      job = this.#find(saved)
    } catch (cause) {
      if (isPersistent && !isTerminal(saved.status)) throw notFoundError(saved, cause)
    }
    if (job) return this.#takeUp(job, follower, startAfterAll)
    const result = lostResult(saved, this.now())
    follower.ended(result, { job: result.snapshot, tail: '' })
  }

  /** It throws a refusal. An actor may be sent any event, so one of another type does nothing. */
  steer(job: JobRecord, command: JobCommand): void {
    if (command.type === 'job.input') sendInput(job, command.text, command.close ?? false)
    if (command.type === 'job.kill') stop(this.runtime, job, 'kill', command.reason)
  }

  now(): number {
    return this.#jobs ? now(this.runtime.clock) : Date.now()
  }

  /** Kills the jobs, unless the host is shutting down and they are to outlive it. */
  end(reason: string): void {
    this.hasEnded = true
    this.#waiting = undefined
    if (!this.#jobs) return this.#turn.end(undefined)
    const { runtime } = this
    const jobs = new Set([...this.#following.keys(), ...this.#ownOwners.flatMap((owner) => [...owner.jobs])])
    for (const undo of [...this.#following.values(), ...this.#controllers.values()]) undo()
    closeIfOrphaned(runtime)
    for (const owner of this.#ownOwners) {
      owner.reason ??= reason
      void owner.handle!.dispose()
    }
    // The teardown of an owner that is no longer open has dealt with its jobs.
    for (const job of jobs) if (job.owner.isOpen) stopOrAbandon(runtime, job, 'kill', reason)
    if (this.#isPrivate) void this.#jobs.dispose()
    const live = [...jobs].filter((job) => job.live)
    this.#turn.end(live.length > 0 ? Promise.all(live.map(whenEndedOrDetached)) : undefined)
  }

  #catchUp(): void {
    // The parent may react to each step, by sending more or by stopping this actor.
    while (this.#waiting?.length) this.#waiting.shift()!()
    this.#waiting = undefined
  }

  /** The actor collects and stops its jobs, so it is their controller. */
  #control(owner: Owner): void {
    if (!this.#controllers.has(owner))
      this.#controllers.set(owner, this.jobs.attachController('xstate', owner))
  }

  #run(job: JobStart<unknown>, owner: Owner, invocation: JobRecord['invocation']): JobRecord {
    const { actor } = this
    const declaration = { startedBy: placeOf(actor), ...job, owner }
    // A copy loses a class's methods. Anything that is not a function is left for the registry to refuse.
    if (typeof job?.run === 'function') {
      declaration.run = (stored, self) => (starters.set(self!, actor), job.run(stored, self))
    }
    return internalsOf(this.jobs).start(declaration, invocation)
  }

  /** The record of a job in a snapshot. Undefined if its store no longer has it. It throws if there is no telling. */
  #find({ id, startedAt, ownerSession }: JobSnapshot): JobRecord | undefined {
    // Without a store, a job of that id belongs to the actor that this one was copied from.
    if (!this.#jobs || !this.runtime.journal) throw new Error('its registry has no store')
    const { runtime } = this
    if (!runtime.handlesById.has(ownerSession)) {
      if (!isGeneratedId(ownerSession))
        throw new Error(`create its owner ${ownerSession} before the machine starts`)
      this.createOwner(ownerSession, { maxConcurrentJobs: Number.MAX_SAFE_INTEGER })
    }
    const job = runtime.jobs.get(id)
    if (!job && runtime.journal!.store.has?.(id)) throw new Error('another host holds it')
    return job?.startedAt === startedAt && job.owner.id === ownerSession ? job : undefined
  }

  /** Follows a job of an earlier host's, which may have died before the work began. */
  #takeUp(job: JobRecord, follower: JobFollower, startAfterAll: (() => void) | undefined): void {
    const ended: Follower['ended'] = (result, progress) => {
      if (!startAfterAll || !neverStarted(result.snapshot)) return follower.ended(result, progress)
      try {
        startAfterAll()
      } catch (error) {
        follower.failed?.(error)
      }
    }
    this.#follow(job, { ...follower, ended, started: () => follower.started(job, true) })
  }

  #follow(job: JobRecord, follower: JobFollower): void {
    mirrorJob(this.runtime, job, this.actor)
    // A listener that heard of the start may have stopped this actor.
    if (this.hasEnded) return stopOrAbandon(this.runtime, job, 'kill', 'actor stopped')
    job.starter = new WeakRef(this.actor)
    noteFollowed(this.actor, job)
    // Before the parent hears of the job, since it may answer by stopping this actor.
    const ended: Follower['ended'] = (...ending) => (this.#following.delete(job), follower.ended(...ending))
    this.#following.set(job, followJob(this.runtime, this.actor, job, { ...follower, ended }))
    follower.started(job, false)
  }
}
