import type { Server } from './server.js'
import type { Patience } from './settings.js'

/** Keeps one job's side in touch with the server: often enough to count as alive, and at once when there is news. */
export class Contact {
  #nudged = false
  #wake: (() => void) | undefined
  #dueAt = Infinity
  readonly close: () => void

  constructor(
    readonly server: Server,
    token: string,
    readonly patience: Patience,
  ) {
    this.close = server.onNews(token, this.nudge)
  }

  readonly nudge = (): void => {
    this.#nudged = true
    this.#wake?.()
  }

  /** Has a step fall on that moment, such as a deadline. */
  nudgeAfter(ms: number): void {
    this.#dueAt = performance.now() + ms
  }

  /** Resolves when the next step is due. */
  async rest(): Promise<void> {
    if (!this.#nudged) {
      const dueInMs = this.#dueAt - performance.now()
      const timer = setTimeout(
        this.nudge,
        Math.min(1000, dueInMs > 0 ? dueInMs + 1 : Infinity, this.patience.lostAfterMs / 5),
      )
      await new Promise<void>((resolve) => (this.#wake = resolve))
      clearTimeout(timer)
    }
    this.#nudged = false
  }

  ask<Answer>(request: () => Promise<Answer>): Promise<Answer> {
    return this.server.ask(this.patience, request)
  }
}
