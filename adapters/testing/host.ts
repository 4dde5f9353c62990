import {
  createJobRegistry,
  type JobHooks,
  type JobId,
  type JobRegistry,
  type JobStart,
  type JobStore,
  type Owner,
} from '../../actors/index.js'
import type { Judge } from './rules.js'

const name = 'checkProducer'

/** The real registry under a trial, from its start to its shutdown. */
export class Host {
  readonly owner: Owner
  readonly #jobs: JobRegistry

  /** With a store, its jobs come back at once, each through `reattach`. */
  constructor(
    judge: Judge,
    readonly store: JobStore | undefined,
    reattach: (original: () => JobHooks) => JobHooks = (original) => original(),
  ) {
    this.#jobs = createJobRegistry({
      store: store && withReattach(store, (id, ticket) => reattach(() => store.reattach(id, ticket))),
      onWarning(message, cause) {
        if (message.includes('malformed hooks')) judge.broke('declaration', message, cause)
        if (message.includes('done gave no outcome')) judge.broke('validOutcome', message, cause)
      },
    })
    this.owner = this.#jobs.createOwner(name)
    this.#jobs.attachController(name)
  }

  start(job: JobStart): JobId {
    return this.#jobs.start({ ...job, owner: this.owner })
  }

  /** A job whose `done` has settled stays live until its own jobs have ended. */
  isLive(id: JobId): boolean {
    return this.#jobs.list(this.owner).some((job) => job.id === id && job.finishedAt === undefined)
  }

  /** As far as it has been kept without a gap. */
  outputOf(id: JobId): { text: string; whole: boolean } {
    const { bytes } = this.#jobs.peekBytes(id, this.owner, { maxBytes: 2 ** 30 })
    const { size } = this.#jobs.peek(id, this.owner, { tailLines: 1 })
    return { text: new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes), whole: bytes.length === size }
  }

  /** Detaches persistent work. */
  shutDown(): Promise<void> {
    return this.#jobs.dispose()
  }

  /** The owner first: a registry with a store would leave its records, and persistent work running. */
  async close(): Promise<void> {
    await this.owner.dispose()
    await this.shutDown()
  }
}

function withReattach(store: JobStore, reattach: JobStore['reattach']): JobStore {
  return new Proxy(store, {
    get(_, key) {
      const member: unknown = key === 'reattach' ? reattach : Reflect.get(store, key)
      return typeof member === 'function' ? (member.bind(store) as unknown) : member
    },
  })
}
