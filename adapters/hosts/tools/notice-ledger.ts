// What a machine's snapshot knows of its model's notices. A store may be ahead of the snapshot, and the conversation is
// restored with the snapshot, so after a restart it is the snapshot that says which endings the model has had.
import type { JobId, JobSnapshot, Owner } from '../../../actors/index.js'
import { lostResult, oweAgain, type Session } from '../../../actors/internal.js'
import type { NoticeBatch } from './notice-text.js'
import { jobLine } from './wording.js'

export interface SavedNotices {
  ownerId: string
  /** The jobs that need no notice. */
  told: JobId[]
  /** The others, live or ended. */
  untold: JobSnapshot[]
  /** The latest id of each kind, so that a registry without a store gives the model no id twice. */
  lastIds: Record<string, JobId>
  wakes: number
}

export class NoticeLedger {
  /** Wakes since a person last spoke. */
  wakes: number
  /** The snapshot's untold jobs that the registry no longer has. */
  #lost: JobSnapshot[] = []
  /** Those of them that a turn in progress has taken. */
  #taken: JobSnapshot[] = []
  #told = new Set<JobId>()
  readonly #lastIds: SavedNotices['lastIds']
  /** How things stood when the owner went, and took its records with it. */
  #final: SavedNotices | undefined

  constructor(
    readonly session: Session,
    readonly owner: Owner,
    saved: SavedNotices | undefined,
  ) {
    this.wakes = saved?.wakes ?? 0
    this.#lastIds = { ...saved?.lastIds }
    if (saved) this.#restore(saved)
    this.settle()
    owner.signal.addEventListener('abort', () => (this.#final = this.save()))
  }

  get hasLost(): boolean {
    return this.#lost.length > 0
  }

  jobs(): JobSnapshot[] {
    const { session, owner } = this
    return session.jobs.list(owner).filter(({ ownerSession }) => ownerSession === owner.id)
  }

  /** The parent now has whatever the model was shown so far, and also these endings. */
  settle(endings: JobSnapshot[] = []): void {
    const told = [...this.jobs().filter(({ id, reported }) => reported || this.#told.has(id)), ...endings]
    this.#told = new Set(told.map(({ id }) => id))
    this.#taken = []
  }

  /** The batch, with the lost jobs added. They are given only once. */
  withLost(batch: NoticeBatch | undefined): NoticeBatch | undefined {
    const lost = this.#lost.splice(0)
    if (lost.length === 0) return batch
    this.#taken = lost
    const heading = 'The host was restarted. These background jobs are gone, and so is their output:'
    const text = [heading, ...lost.map((job) => jobLine(job))].join('\n')
    if (!batch) return { type: 'jobs.finished', jobs: lost, text }
    return { ...batch, jobs: [...lost, ...batch.jobs], text: `${text}\n\n${batch.text}` }
  }

  save(): SavedNotices {
    if (this.#final) return this.#final
    const jobs = this.jobs()
    const lastIds = { ...this.#lastIds, ...Object.fromEntries(jobs.map(({ kind, id }) => [kind, id])) }
    const untold = [...this.#taken, ...this.#lost, ...jobs.filter(({ id }) => !this.#told.has(id))]
    return { ownerId: this.owner.id, told: [...this.#told], untold, lastIds, wakes: this.wakes }
  }

  #restore({ told, untold, lastIds }: SavedNotices): void {
    const { session, owner } = this
    session.jobs.reserveIds(Object.values(lastIds))
    const found = new Set(this.jobs().map(({ id }) => id))
    oweAgain(session.runtime.handles.get(owner)!, (id) => !told.includes(id))
    this.#lost = untold
      .filter(({ id }) => !found.has(id))
      .map((job) => (job.finishedAt === undefined ? lostResult(job, session.now()).snapshot : job))
  }
}
