import { isReply, type Server } from './server.js'

const announceEveryMs = 250

/** Keeps telling the server that this worker is there, and warns when the server is lost, is back or has an error. */
export class Presence {
  readonly #warnedOf = new Set<string>()
  #isServerLost = false
  #timer: NodeJS.Timeout | undefined

  constructor(
    private readonly server: Server,
    private readonly warn: (message: string) => void,
  ) {}

  start(): void {
    this.#timer = setInterval(() => {
      if (this.server.isConnected) this.server.announceWorker().then(this.#onReached, this.onError)
      else this.#onLost()
    }, announceEveryMs)
  }

  stop(): void {
    clearInterval(this.#timer)
    this.server.withdrawWorker()
  }

  /** Warns once of each error that the server answers with, such as a refusal under its ACL. */
  readonly onError = (error: Error): void => {
    const kind = error.message.replace(/ script: .*/, '')
    if (!isReply(error) || this.#warnedOf.has(kind)) return
    this.#warnedOf.add(kind)
    this.warn(`the server at ${this.server.address} answered: ${this.server.explain(error)}`)
  }

  #onLost(): void {
    if (this.#isServerLost) return
    this.#isServerLost = true
    this.warn(`lost the server at ${this.server.address}`)
  }

  readonly #onReached = (): void => {
    if (!this.#isServerLost) return
    this.#isServerLost = false
    this.#warnedOf.clear()
    this.warn(`reached the server at ${this.server.address}`)
  }
}
