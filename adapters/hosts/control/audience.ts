import { EventEmitter, once } from 'node:events'
import { done, type Route } from './route.js'

/** A viewer that has frozen must not keep a host for ever. */
const longestStayMs = 3000

/**
 * Keeps a host that is ending until its viewers have heard how its jobs ended. A viewer is whoever has `GET attend`
 * open, and it leaves by taking that question back or by losing its connection.
 */
export class Audience {
  #viewers = 0
  #stay: Promise<void> | undefined
  readonly #events = new EventEmitter()
  readonly #beforeExit = () => void this.stay()

  constructor(readonly announceEnd: () => void) {
    process.once('beforeExit', this.#beforeExit)
  }

  serve(route: Route): Route {
    return async (question) => {
      if (question.path !== 'attend') return route(question)
      this.#viewers++
      if (!question.signal.aborted) await once(question.signal, 'abort')
      if (--this.#viewers === 0) this.#events.emit('over')
      return done
    }
  }

  stay(): Promise<void> {
    return (this.#stay ??= this.#waitForViewers())
  }

  async #waitForViewers(): Promise<void> {
    process.off('beforeExit', this.#beforeExit)
    if (this.#viewers === 0) return
    // This timer is also what keeps the process alive.
    const limit = setTimeout(() => this.#events.emit('over'), longestStayMs)
    this.announceEnd()
    await once(this.#events, 'over')
    clearTimeout(limit)
  }
}
