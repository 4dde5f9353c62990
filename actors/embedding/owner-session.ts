import type { JobId } from '../../machines/contract/job.js'
import type { OwnerOptions } from '../../machines/contract/options.js'
import { JobError } from '../job-error.js'
import { internalsOf } from '../registry-api.js'
import type { JobRecord } from '../state/records.js'
import { isActive } from '../xstate/actor-tree.js'
import { enclosureOf, holdOpen, type Enclosure } from './enclosure.js'
import { progressOf, type JobResult, type Progress } from './follow-job.js'
import {
  refused,
  type OwnerCommand,
  type OwnerEvent,
  type OwnerInput,
  type OwnerSnapshot,
} from './protocol.js'
import { resolveRegistry, type RegistrySource } from './registry-source.js'
import { findStored, isLeftBehind, lostInRestore, ownerIdFor } from './restored.js'
import type { Beginning, Session } from './session-logic.js'
import { JobTracker } from './track-jobs.js'
import { takeTurn, type Turn } from './turns.js'

type Context = OwnerSnapshot['context']
type Tag = string | undefined

/** The life of one actor that `fromOwner` made. */
export class OwnerSession implements Session<OwnerCommand> {
  readonly tracker: JobTracker
  readonly #enclosure: Enclosure | undefined
  readonly #turn: Turn
  readonly #tags = new Map<JobRecord, Tag>()
  /** What came before jobs could start. */
  #waiting: OwnerCommand[] | undefined

  constructor(
    registry: RegistrySource<OwnerInput | undefined>,
    options: OwnerOptions,
    readonly actor: Beginning<OwnerSnapshot, OwnerInput | undefined>,
  ) {
    const { self, origin, state } = actor
    const { live, waiting = [] } = state.context
    const input = origin === 'restored' ? { id: state.context.id } : origin.input
    const jobs = resolveRegistry(registry, input, self)
    const earlier = live[0]?.job.ownerSession
    const id = input?.id ?? (isLeftBehind(jobs, earlier) ? earlier : ownerIdFor(self))
    this.tracker = JobTracker.owning(self, jobs, id, options)
    this.#enclosure = enclosureOf(self)
    this.#turn = takeTurn(self)
    if (this.#turn.ahead) this.#waiting = []
    void this.#turn.ahead?.then(() => this.#catchUp())

    this.#note('tracked.opened', () => ({ id: input?.id, waiting: undefined }))
    for (const { job: saved, tag } of live) {
      const job = findStored(jobs, saved)
      if (job) this.#follow(job, tag, true)
      else this.#finish(saved.id, tag, lostInRestore(saved, self))
    }
    for (const { tag } of waiting) {
      this.#refuse(new JobError('restored', 'a restored job is never started; send job.start again'), tag)
    }
  }

  obey(command: OwnerCommand): void {
    const { tag } = command
    if (this.#waiting) {
      this.#waiting.push(command)
      if (command.type === 'job.start')
        this.#note('tracked.waiting', ({ waiting = [] }) => ({ waiting: [...waiting, { tag }] }))
      return
    }
    try {
      if (command.type === 'job.start') {
        const job = this.tracker.start(command.job)
        const entry = { ...progressOf(job), tag }
        this.#note('tracked.started', ({ live }) => ({ live: [...live, entry] }), {
          type: 'job.started',
          id: job.id,
          tag,
        })
        this.#follow(job, tag)
      } else if (command.type === 'job.kill' || command.type === 'job.input') {
        for (const job of this.#targetsOf(command.id, tag)) this.tracker.steer(job, command)
      }
    } catch (error) {
      this.#refuse(error, tag)
    }
  }

  end(reason: string): void {
    this.#waiting = undefined
    const gone = this.tracker.end(reason)
    this.#turn.end(gone)
    holdOpen(this.#enclosure, gone)
  }

  #catchUp(): void {
    // The parent may react to each, by sending more or by stopping this actor.
    const waiting = this.#waiting ?? []
    this.#waiting = undefined
    if (waiting.length > 0) this.#note('tracked.waiting', () => ({ waiting: undefined }))
    for (const command of waiting) if (isActive(this.actor.self)) this.actor.self.send(command)
  }

  #targetsOf(id: JobId | undefined, tag: Tag): JobRecord[] {
    const { jobs, owner } = this.tracker
    if (id !== undefined) return [internalsOf(jobs).runtime.lookUp(id, owner)]
    if (tag === undefined)
      throw new JobError('invalid-argument', "invalid command: give a job's id, or its tag")
    const tagged = [...this.#tags].flatMap(([job, its]) => (its === tag ? job : []))
    if (tagged.length > 0) return tagged
    throw new JobError('unknown-job', `no live job has the tag ${JSON.stringify(tag)}`)
  }

  #follow(job: JobRecord, tag: Tag, isResumed = false): void {
    const show = (progress: Progress, news?: OwnerEvent) =>
      this.#note(
        'tracked.changed',
        ({ live }) => ({
          live: live.map((entry) => (entry.job.id === job.id ? { ...progress, tag } : entry)),
        }),
        news,
      )
    if (isResumed) show(progressOf(job))
    this.#tags.set(job, tag)
    this.tracker.follow(job, {
      changed: show,
      ended: (result) => (this.#tags.delete(job), this.#finish(job.id, tag, result)),
      // It stays live, so that a snapshot that is persisted now finds it again.
      detached: (progress) => show(progress, { type: 'job.detached', snapshot: progress.job, tag }),
    })
  }

  #finish(id: JobId, tag: Tag, result: JobResult): void {
    const without = ({ live }: Context) => ({ live: live.filter(({ job }) => job.id !== id) })
    this.#note('tracked.ended', without, { type: 'job.done', tag, ...result })
  }

  #refuse(error: unknown, tag: Tag): void {
    this.#note('tracked.refused', () => ({}), refused(error, tag))
  }

  #note(type: string, change: (context: Context) => Partial<Context>, news?: OwnerEvent): void {
    this.actor.update(
      type,
      (state) => ({ ...state, context: { ...state.context, ...change(state.context) } }),
      news,
    )
  }
}
