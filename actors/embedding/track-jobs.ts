import type { AnyActorRef } from 'xstate'
import type { OwnerOptions } from '../../machines/contract/options.js'
import type { Owner, Undo } from '../../machines/contract/owner.js'
import type { JobRegistry, JobStart } from '../../machines/contract/registry.js'
import { whenEndedOrDetached } from '../state/announcements.js'
import { internalsOf } from '../registry-api.js'
import { sendInput } from '../lifecycle/input.js'
import type { JobRecord } from '../state/records.js'
import { stop, stopOrAbandon } from '../lifecycle/stop.js'
import { placeOf } from '../xstate/actor-tree.js'
import { starters } from './enclosure.js'
import { followJob, type Follower } from './follow-job.js'
import type { JobCommand } from './protocol.js'

/** The jobs of one actor, under one owner, whose controller the actor is. */
export class JobTracker {
  readonly #following = new Map<JobRecord, Undo>()
  readonly #detach: Undo

  constructor(
    readonly actor: AnyActorRef,
    readonly jobs: JobRegistry,
    readonly owner: Owner,
    /** The owner was made for the actor, and ends with it. */
    readonly isOwn = false,
  ) {
    this.#detach = jobs.attachController('xstate', owner)
    if (isOwn) this.#runtime.handles.get(owner)!.maker = new WeakRef(actor)
  }

  static owning(actor: AnyActorRef, jobs: JobRegistry, id: string, options: OwnerOptions = {}): JobTracker {
    return new JobTracker(actor, jobs, internalsOf(jobs).createOwner(id, options, placeOf(actor)), true)
  }

  get #runtime() {
    return internalsOf(this.jobs).runtime
  }

  start(job: JobStart<unknown>): JobRecord {
    const declaration = { startedBy: placeOf(this.actor), ...job, owner: this.owner }
    // A copy loses a class's methods. Anything that is not a function is left for the registry to refuse.
    if (typeof job?.run === 'function') {
      declaration.run = (stored, self) => (starters.set(self!, this.actor), job.run(stored, self))
    }
    const record = internalsOf(this.jobs).start(declaration)
    if (!this.isOwn) record.starter = new WeakRef(this.actor)
    return record
  }

  follow(job: JobRecord, follower: Follower): void {
    const forget = () => this.#following.delete(job)
    const unfollow = followJob(this.#runtime, job, {
      ...follower,
      ended: (...ending) => (forget(), follower.ended(...ending)),
    })
    if (job.live || follower.watch) this.#following.set(job, unfollow)
  }

  /** It throws a refusal. An actor may be sent any event, so one of another type does nothing. */
  steer(job: JobRecord, command: JobCommand): void {
    if (command.type === 'job.input') sendInput(job, command.text, command.close ?? false)
    if (command.type === 'job.kill') stop(this.#runtime, job, 'kill', command.reason)
  }

  /** Kills the jobs. It gives a promise unless all has gone already. */
  end(reason: string): Promise<unknown> | undefined {
    const runtime = this.#runtime
    const owner = runtime.handles.get(this.owner)!
    const jobs = new Set([...this.#following.keys(), ...(this.isOwn ? owner.jobs : [])])
    for (const unfollow of this.#following.values()) unfollow()
    this.#detach()
    if (this.isOwn) {
      owner.reason ??= reason
      void this.owner.dispose()
    }
    const live = [...jobs].filter((job) => job.live)
    // An owner's teardown has dealt with its jobs, and may leave them running for the next host.
    for (const job of live.filter(({ owner: its }) => its.isOpen)) {
      stopOrAbandon(runtime, job, 'kill', reason)
    }
    return live.length > 0 ? Promise.all(live.map(whenEndedOrDetached)) : undefined
  }
}
