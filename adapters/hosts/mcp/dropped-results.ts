import type { RequestId } from '@modelcontextprotocol/server'

const remembered = 100

/** A client drops the result of a call that it has cancelled, even one that was on its way. This has what was in it. */
export class DroppedResults {
  /** The latest calls. A cancellation and its result come in either order. */
  readonly #calls = new Map<RequestId, string[] | 'cancelled'>()
  readonly #owed: string[] = []

  /** `texts` are what the model cannot get a second time. */
  answered(id: RequestId, texts: string[]): void {
    if (this.#calls.get(id) === 'cancelled') this.#owed.push(...texts)
    else this.#remember(id, texts)
  }

  cancelled(id: RequestId): void {
    const texts = this.#calls.get(id)
    if (Array.isArray(texts)) this.#owed.push(...texts)
    this.#remember(id, 'cancelled')
  }

  take(): string[] {
    return this.#owed.splice(0)
  }

  #remember(id: RequestId, call: string[] | 'cancelled'): void {
    this.#calls.set(id, call)
    if (this.#calls.size > remembered) this.#calls.delete(this.#calls.keys().next().value!)
  }
}
