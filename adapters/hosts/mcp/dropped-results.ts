import type { RequestId } from '@modelcontextprotocol/server'

const remembered = 100

/** A client drops the result of a call that it has cancelled, even one that was on its way. */
export class DroppedResults {
  /** The latest calls. A cancellation and its result come in either order. */
  readonly #calls = new Map<RequestId, (() => void) | 'cancelled'>()

  /** `onDropped` is called if the call has been cancelled, or once it is. */
  answered(id: RequestId, onDropped: () => void): void {
    if (this.#calls.get(id) === 'cancelled') onDropped()
    else this.#remember(id, onDropped)
  }

  cancelled(id: RequestId): void {
    const onDropped = this.#calls.get(id)
    if (typeof onDropped === 'function') onDropped()
    this.#remember(id, 'cancelled')
  }

  #remember(id: RequestId, call: (() => void) | 'cancelled'): void {
    this.#calls.set(id, call)
    if (this.#calls.size > remembered) this.#calls.delete(this.#calls.keys().next().value!)
  }
}
