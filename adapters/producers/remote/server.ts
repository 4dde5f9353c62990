import { randomUUID } from 'node:crypto'
import { unescape } from 'node:querystring'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Redis } from 'ioredis'
import { messageOf } from '../../text/wording.js'
import { Connection, refusals } from './connection.js'
import { script } from './script.js'
import type { Patience, Settings } from './settings.js'

type Step = 'submit' | 'offer' | 'look' | 'claim' | 'report' | 'present'
type Argument = string | number | Buffer
type Scripted = Redis & { stepBuffer(...values: Argument[]): Promise<unknown> }

/** How long a side that is leaving waits for an answer. */
export const farewellMs = 2000
const retryMs = 100
const tickMs = 100
const keyPrefix = 'xstate-jobs'
/** The script knows the first two by their place. */
const queueKeys = ['wait', 'marker', 'meta', 'id', 'events', 'active', 'delayed', 'stalled']

/** One side's dealings with the server. Nothing that leaves here holds the password. */
export class Server {
  readonly queueOptions: { connection: Redis; prefix: string }
  /** In braces, so that BullMQ's keys and ours hash alike. */
  readonly queue: string
  readonly address: string
  readonly #connection: Connection
  readonly #password: string
  readonly #prefix: string
  /** This side's own channel. */
  readonly #self = randomUUID()
  readonly #channels: Set<string>
  readonly #nudges = new Map<string, () => void>()
  #hurried = false

  constructor({ queue, connection }: Settings, side: 'hosts' | 'workers') {
    this.address = `${connection.host}:${connection.port}`
    this.queue = `{${queue}}`
    this.#password = connection.password
    this.#prefix = `${keyPrefix}:${this.queue}:shell:`
    this.#channels = new Set([this.#prefix + this.#self, this.#prefix + side])
    this.#connection = new Connection(connection)
    const { client, listener } = this.#connection
    client.defineCommand('step', { lua: script })
    this.queueOptions = { connection: client, prefix: keyPrefix }

    // Messages only hurry a step that would have come anyway, so one that is missed costs nothing else.
    const catchUp = () => this.#nudges.forEach((nudge) => nudge())
    listener.on('ready', () => void listener.subscribe(...this.#channels).then(catchUp, ignore))
    listener.on('message', (_channel, token: string) => this.#nudges.get(token)?.())
  }

  get isConnected(): boolean {
    return this.#connection.isReady
  }

  step(name: Step, token: string, ...values: Argument[]): Promise<unknown> {
    const bullmqKeys = [token, ...queueKeys].map((key) => `${keyPrefix}:${this.queue}:${key}`)
    const keys = [...this.#keysOf(token), `${this.#prefix}workers`, ...bullmqKeys]
    const client = this.#connection.client as Scripted
    return client.stepBuffer(keys.length, ...keys, name, token, this.#prefix, this.#self, ...values)
  }

  forget(token: string): Promise<unknown> {
    return this.#connection.client.del(this.#keysOf(token))
  }

  sayPresent(): Promise<unknown> {
    return this.step('present', '')
  }

  /** No job waits for this worker from now on. */
  sayLeaving(): void {
    this.#channels.delete(`${this.#prefix}workers`)
    this.#connection.listener.unsubscribe(`${this.#prefix}workers`).catch(ignore)
  }

  /** Tries until the server answers. Rejects if it refuses us, fails for `lostAfterMs` or is silent for `maxPauseMs`. */
  async ask<Answer>(patience: Patience, request: () => Promise<Answer>): Promise<Answer> {
    let error: unknown
    const { expiry, clear } = this.#startWaiting(patience, () => error !== undefined)
    try {
      for (;;) {
        const attempt = request().then(
          (answer) => ({ answer }),
          (cause: unknown) => {
            error = cause
            const fault = this.#connection.fault ?? cause
            if (!refusals.test(messageOf(fault))) return sleep(retryMs, undefined)
            throw new Error(`the server at ${this.address} refused: ${this.explain(fault)}`)
          },
        )
        const result = await Promise.race([expiry, attempt])
        if (typeof result === 'object') return result.answer
        if (result === undefined) continue
        const fault = this.#connection.fault ?? error ?? 'no answer'
        const what = isReply(fault) ? 'answered with an error' : 'was out of reach'
        throw new Error(`the server at ${this.address} ${what} for ${result} ms (${this.explain(fault)})`)
      }
    } finally {
      clear()
    }
  }

  /** From now on, `ask` waits for `farewellMs` at most. */
  hurry(): void {
    this.#hurried = true
  }

  /** Only an error's words go on, for that of a failed login holds the password. A server may also quote it. */
  explain(error: unknown): string {
    // A name with several addresses fails with an error that has no message of its own.
    const words = error instanceof AggregateError ? messageOf(error.errors[0]) : messageOf(error)
    return this.#password ? words.replaceAll(this.#password, '[redacted]') : words
  }

  /** Whether the text is the password, or has it in a URL. */
  revealsPassword(text: string): boolean {
    const password = this.#password
    const inUrl = [`:${password}@`, `password=${password}`].some((form) => unescape(text).includes(form))
    return password !== '' && (text === password || inUrl)
  }

  /** Calls back when the other side has news of the job. Returns its undo. */
  onNews(token: string, nudge: () => void): () => void {
    this.#nudges.set(token, nudge)
    return () => this.#nudges.delete(token)
  }

  disconnect(): void {
    this.#connection.close()
  }

  /** Counts ticks, so that the time for which this process was itself stopped is not held against the server. */
  #startWaiting({ lostAfterMs, maxPauseMs }: Patience, hasFailed: () => boolean) {
    const connection = this.#connection
    const waited = { inAll: 0, failing: 0, hurried: 0, quiet: 0 }
    let { bytesRead } = connection
    let timer: NodeJS.Timeout
    const expiry = new Promise<number>((expire) => {
      timer = setInterval(() => {
        waited.inAll += tickMs
        if (connection.isDown || hasFailed()) waited.failing += tickMs
        if (this.#hurried) waited.hurried += tickMs
        waited.quiet = bytesRead === connection.bytesRead ? waited.quiet + tickMs : 0
        bytesRead = connection.bytesRead

        if (waited.failing >= lostAfterMs) expire(lostAfterMs)
        else if (waited.inAll >= maxPauseMs) expire(maxPauseMs)
        else if (waited.hurried >= farewellMs) expire(farewellMs)
        else if (waited.quiet >= lostAfterMs) connection.renew()
      }, tickMs)
    })
    return { expiry, clear: () => clearInterval(timer) }
  }

  #keysOf(token: string): string[] {
    return [`${this.#prefix}job:${token}`, `${this.#prefix}output:${token}`]
  }
}

/** Whether the server said it, as opposed to a socket or a library. */
export const isReply = (error: unknown): boolean => error instanceof Error && error.name === 'ReplyError'

export function ignore(): void {}
