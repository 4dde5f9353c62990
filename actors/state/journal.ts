import type { JobId } from '../../machines/contract/job.js'
import type { OutputLog } from '../../machines/contract/output.js'
import type { StoredRun } from '../../machines/contract/producer.js'
import type { JobStore, StoredJob } from '../../machines/contract/store.js'
import { describe, rules } from '../../machines/validation.js'
import type { Warn } from '../call-safely.js'
import { checked, JobError } from '../job-error.js'

const storesInUse = new WeakSet<JobStore>()

export function checkedStore(store: JobStore): JobStore {
  checked('store', store, rules.store)
  if (!storesInUse.has(store)) return store
  const remedy = 'open another, or give fromRegistry() a function that opens one for each actor'
  throw new JobError('invalid-argument', `this store has already been given to a registry; ${remedy}`)
}

/**
 * Writes a registry's records to its store. If a job's first write fails, the job is not started. A later failure only
 * gives a warning, and the job goes on.
 */
export class Journal {
  #closed = false
  /** Records whose last write failed. They get one more try as the store closes. */
  readonly #unsaved = new Map<JobId, StoredJob>()

  constructor(
    readonly store: JobStore,
    readonly warn: Warn,
  ) {
    storesInUse.add(checkedStore(store))
  }

  /** Gives the job its number, and writes it down before it runs. */
  begin(
    job: Omit<StoredJob, 'id' | 'status' | 'reported'>,
    lastNumber: number,
  ): StoredRun & { number: number } {
    try {
      for (let number = lastNumber; ;) {
        number = Math.max(number, this.store.lastNumber(job.kind)) + 1
        const id = `${job.kind}-${number}`
        const added = this.store.add({ ...job, id, status: 'running', reported: false }, number)
        if (added !== false) return { number, folder: this.store.folderOf(id) }
      }
    } catch (cause) {
      const message = `the job was not started, because its record could not be stored: ${describe(cause)}`
      throw new JobError('storage-failed', message, { cause })
    }
  }

  /** Says whether the record was written. */
  save(job: StoredJob): boolean {
    const saved = this.#attempt(`job ${job.id}: its record could not be stored`, () => this.store.update(job))
    if (saved) this.#unsaved.delete(job.id)
    else this.#unsaved.set(job.id, job)
    return saved
  }

  keepOutput(id: JobId, log: OutputLog): void {
    const fault = `job ${id}: its output could not be stored`
    const onFault = (error: unknown) => this.warn(`${fault}: ${describe(error)}`, error)
    this.#attempt(fault, () => this.store.keepOutput(id, log, onFault))
  }

  remove(id: JobId, stillRead?: OutputLog): void {
    this.#unsaved.delete(id)
    this.#attempt(`job ${id}: its stored record could not be removed`, () => this.store.remove(id, stillRead))
  }

  close(): void {
    for (const job of this.#unsaved.values()) this.save(job)
    this.#attempt('the store could not be closed', () => this.store.close())
    this.#closed = true
  }

  #attempt(fault: string, write: () => void): boolean {
    if (this.#closed) return false
    try {
      write()
      return true
    } catch (error) {
      this.warn(`${fault}: ${describe(error)}`, error)
      return false
    }
  }
}
