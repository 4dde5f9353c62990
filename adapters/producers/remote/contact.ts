import type { Server } from './server.js'

/** Keeps one job's side in touch with the server: often enough to count as alive, and at once when there is news. */
export class Contact {
  #nudged = false
  #wake: (() => void) | undefined
  readonly close: () => void

  constructor(
    readonly server: Server,
    token: string,
    readonly lostAfterMs: number,
  ) {
    this.close = server.onNews(token, this.nudge)
  }

  readonly nudge = (): void => {
    this.#nudged = true
    this.#wake?.()
  }

  /** Resolves when the next step is due. */
  async rest(): Promise<void> {
    if (!this.#nudged) {
      const timer = setTimeout(this.nudge, Math.min(1000, this.lostAfterMs / 5))
      await new Promise<void>((resolve) => (this.#wake = resolve))
      clearTimeout(timer)
    }
    this.#nudged = false
  }

  ask<Answer>(request: () => Promise<Answer>): Promise<Answer> {
    return this.server.ask(this.lostAfterMs, request)
  }
}
