import * as z from 'zod'
import { JobError } from '../../../../actors/index.js'
import { messageOf } from '../../../text/wording.js'
import { entrySchema, type SessionEntry } from './entries.js'
import { inUse } from './log-file.js'

/** A host's own database of session logs. Entries are plain JSON. */
export interface LogStore {
  /** Returns a log's entries, oldest first, or an empty list if the id is unknown. */
  read(id: string): readonly SessionEntry[] | PromiseLike<readonly SessionEntry[]>
  /**
   * Stores all of these entries or none, and may be async. `index` is the position of the first, so a unique key on
   * id and position keeps out a second writer.
   */
  append(id: string, entries: readonly SessionEntry[], index: number): unknown
}

export interface LogInStore {
  store: LogStore
  id: string
}

/** For each log in use in this process: whether an agent has it, and the writes that the next must wait for. */
const uses = new WeakMap<LogStore, Map<string, { held: boolean; writes: Promise<unknown> }>>()

/** A session log in a `LogStore`, which is given one batch at a time. */
export class StoredLog {
  readonly entries: SessionEntry[] = []
  #written = 0
  #writes: Promise<unknown> = Promise.resolve()

  constructor(readonly place: LogInStore) {}

  lock(): () => void {
    const { store, id } = this.place
    const logs = uses.get(store) ?? new Map<string, { held: boolean; writes: Promise<unknown> }>()
    const earlier = logs.get(id)
    if (earlier?.held) throw new JobError('storage-locked', inUse(`the log ${id}`))
    this.#writes = Promise.all([earlier?.writes, this.#writes]).then(() => {})
    const use = { held: true, writes: this.#writes }
    uses.set(store, logs.set(id, use))
    return () => {
      use.held = false
      use.writes = this.#writes.then(() => logs.get(id) === use && logs.delete(id))
    }
  }

  load(): Promise<void> {
    return this.#inTurn('read', async ({ store, id }) => {
      // A fork has entries before the store does.
      if (this.entries.length > this.#written) return
      const stored = await store.read(id)
      if (!Array.isArray(stored)) throw new Error('read must give a list of entries')
      const unseen = (stored as SessionEntry[]).slice(this.#written)
      for (const [index, entry] of unseen.entries()) {
        const { error } = entrySchema.safeParse(entry)
        if (error) throw new Error(`entry ${this.#written + index} is damaged: ${z.prettifyError(error)}`)
      }
      for (const entry of unseen) this.#written = this.entries.push(entry)
    })
  }

  /** What a failed write leaves over is written by the next one. */
  flush(): Promise<void> {
    return this.#inTurn('written', async ({ store, id }) => {
      const batch = structuredClone(this.entries.slice(this.#written))
      const end = this.entries.length
      if (batch.length > 0) await store.append(id, batch, this.#written)
      this.#written = end
    })
  }

  #inTurn(verb: string, work: (place: LogInStore) => Promise<void>): Promise<void> {
    const done = this.#writes
      .then(() => work(this.place))
      .catch((cause: unknown) => {
        const message = `the log ${this.place.id} cannot be ${verb}: ${messageOf(cause)}`
        throw new JobError('storage-failed', message, { cause })
      })
    this.#writes = done.catch(() => {})
    return done
  }
}
