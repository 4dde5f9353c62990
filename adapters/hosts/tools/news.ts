import type { Notices } from '../../../actors/index.js'

/** What one owner's waits and notices share, so that each piece of news is told by only one of them. */
export class News {
  /** Tools that only delegate have none. */
  notices: Pick<Notices, 'flag' | 'hold'> | undefined
  /** The endings that a wake is delivering. A host may run a whole turn before they count as reported. */
  readonly inDelivery = new Set<string>()
  readonly #listeners = new Set<() => void>()

  /** Says that a job has lines to tell of. */
  announce(): void {
    for (const listener of this.#listeners) listener()
  }

  listen(listener: () => void): () => void {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }
}
