import type { RequestId } from '@modelcontextprotocol/server'

interface Batch {
  readonly awaited: Set<RequestId>
  readonly replies: Map<RequestId | symbol, object>
}

/** Gathers the replies to the requests of each JSON-RPC batch, and writes them as one array. */
export class Batches {
  readonly #open = new Set<Batch>()

  constructor(readonly write: (replies: object[]) => void) {}

  /** `refusals` answer the members that are not passed on. */
  open(ids: RequestId[], refusals: object[]): void {
    const batch = { awaited: new Set(ids), replies: new Map(refusals.map((reply) => [Symbol(), reply])) }
    this.#open.add(batch)
    this.#closeIfAnswered(batch)
  }

  /** Whether the reply belongs to a batch. */
  take(id: RequestId, reply: object): boolean {
    const batch = [...this.#open].find(({ awaited }) => awaited.has(id))
    if (!batch) return false
    batch.awaited.delete(id)
    batch.replies.set(id, reply)
    this.#closeIfAnswered(batch)
    return true
  }

  /** A cancelled request gets no reply, so its batch does not wait for one. */
  cancel(id: RequestId): void {
    for (const batch of this.#open) {
      batch.awaited.delete(id)
      batch.replies.delete(id)
      this.#closeIfAnswered(batch)
    }
  }

  #closeIfAnswered(batch: Batch): void {
    if (batch.awaited.size > 0) return
    this.#open.delete(batch)
    if (batch.replies.size > 0) this.write([...batch.replies.values()])
  }
}
