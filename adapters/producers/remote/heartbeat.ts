import type { Server } from './server.js'
import type { SilenceLimits } from './settings.js'

/** Paces the requests about one job: often enough to count as alive, and at once when there is news. */
export class Heartbeat {
  #isDue = false
  #resolveNext: (() => void) | undefined
  #deadline = Infinity
  readonly #intervalMs: number
  readonly close: () => void

  constructor(server: Server, token: string, { lostAfterMs }: SilenceLimits) {
    this.#intervalMs = Math.min(1000, lostAfterMs / 5)
    this.close = server.onNews(token, this.beatNow)
  }

  readonly beatNow = (): void => {
    this.#isDue = true
    this.#resolveNext?.()
  }

  /** Adds a beat at that moment, so that the server notices a deadline on time. */
  beatAfter(ms: number): void {
    this.#deadline = performance.now() + ms
  }

  /** Resolves when the next request is due. */
  async next(): Promise<void> {
    if (!this.#isDue) {
      const deadlineInMs = this.#deadline - performance.now()
      const delayMs = Math.min(this.#intervalMs, deadlineInMs > 0 ? deadlineInMs + 1 : Infinity)
      const timer = setTimeout(this.beatNow, delayMs)
      await new Promise<void>((resolve) => (this.#resolveNext = resolve))
      clearTimeout(timer)
    }
    this.#isDue = false
  }
}
