import { setTimeout as sleep } from 'node:timers/promises'
import { done, type Route } from './route.js'

/** A viewer asks at least this often. */
const absentAfterMs = 1500
/** A viewer that has had no news for this long has had them all. */
const quietMs = 600
const longestStayMs = 3000

/** Keeps a host that is ending for its viewers, if it has any, until they have heard how its jobs ended. */
export class Audience {
  #asking = 0
  #answeredAt = -Infinity
  #readAt = -Infinity
  /** A page follows the host's news, and says when it has heard the last. */
  #pageAt = -Infinity
  #stay: Promise<void> | undefined
  readonly #beforeExit = () => void this.stay()

  constructor(readonly announceEnd: () => void) {
    process.once('beforeExit', this.#beforeExit)
  }

  serve(route: Route): Route {
    return async (question) => {
      const { method, path, query } = question
      if (method === 'POST' && path === 'heard') return ((this.#pageAt = -Infinity), done)
      if (path === 'host' && query.has('since') && !this.#stay) this.#pageAt = performance.now()
      this.#asking++
      try {
        const reply = await route(question)
        if (path === 'log' && (reply.body?.length ?? 0) > 8192) this.#readAt = performance.now()
        return reply
      } finally {
        this.#asking--
        this.#answeredAt = performance.now()
      }
    }
  }

  stay(): Promise<void> {
    return (this.#stay ??= this.#linger())
  }

  async #linger(): Promise<void> {
    process.off('beforeExit', this.#beforeExit)
    const begunAt = performance.now()
    if (this.#asking === 0 && begunAt - this.#answeredAt > absentAfterMs) return
    this.announceEnd()
    const isAwaited = () =>
      begunAt - this.#pageAt < longestStayMs || performance.now() - this.#readAt < quietMs
    do await sleep(quietMs)
    while (isAwaited() && performance.now() - begunAt < longestStayMs)
  }
}
