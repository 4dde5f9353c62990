import { randomUUID } from 'node:crypto'
import { unescape } from 'node:querystring'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Redis } from 'ioredis'
import { messageOf } from '../../text/wording.js'
import { Connection, refusals } from './connection.js'
import { script } from './script.js'
import type { SilenceLimits, Settings } from './settings.js'

type Step = 'create' | 'poll' | 'claim' | 'report' | 'announce'
type Argument = string | number | Buffer
type Scripted = Redis & { stepBuffer(...values: Argument[]): Promise<unknown> }

/** How long a side that is closing waits for an answer. */
export const closingMs = 2000
const retryMs = 100
const tickMs = 100
const keyPrefix = 'xstate-jobs'

/** A host's or a worker's access to the server. Its errors never contain the password. */
export class Server {
  readonly queueOptions: { connection: Redis; prefix: string }
  /** In braces, so that BullMQ's keys and ours hash alike. */
  readonly queueName: string
  readonly address: string
  readonly #connection: Connection
  readonly #password: string
  readonly #prefix: string
  readonly #ownChannel = randomUUID()
  readonly #channels: Set<string>
  readonly #newsListeners = new Map<string, () => void>()
  #isClosing = false

  constructor({ queue, connection }: Settings, side: 'host' | 'worker') {
    this.address = `${connection.host}:${connection.port}`
    this.queueName = `{${queue}}`
    this.#password = connection.password
    this.#prefix = `${keyPrefix}:${this.queueName}:shell:`
    this.#channels = new Set([this.#prefix + this.#ownChannel])
    // The script asks whether this channel has subscribers, to tell paused workers from none.
    if (side === 'worker') this.#channels.add(`${this.#prefix}workers`)
    this.#connection = new Connection(connection)
    const { client, listener } = this.#connection
    client.defineCommand('step', { lua: script })
    this.queueOptions = { connection: client, prefix: keyPrefix }

    // Messages only hurry a step that would have come anyway, so one that is missed costs nothing else.
    const catchUp = () => this.#newsListeners.forEach((onNews) => onNews())
    listener.on('ready', () => void listener.subscribe(...this.#channels).then(catchUp, ignore))
    listener.on('message', (_channel, token: string) => this.#newsListeners.get(token)?.())
  }

  get isConnected(): boolean {
    return this.#connection.isReady
  }

  /** Runs one step of the script. */
  step(name: Step, token: string, ...values: Argument[]): Promise<unknown> {
    const keys = [...this.#keysOf(token), `${this.#prefix}workers`]
    const client = this.#connection.client as Scripted
    return client.stepBuffer(keys.length, ...keys, name, token, this.#prefix, this.#ownChannel, ...values)
  }

  deleteKeysOf(token: string): Promise<unknown> {
    return this.#connection.client.del(this.#keysOf(token))
  }

  /** Tells waiting jobs that a worker serves their queue. */
  announceWorker(): Promise<unknown> {
    return this.step('announce', '')
  }

  /** No job waits for this worker from now on. */
  withdrawWorker(): void {
    this.#channels.delete(`${this.#prefix}workers`)
    this.#connection.listener.unsubscribe(`${this.#prefix}workers`).catch(ignore)
  }

  /** Tries until the server answers. Rejects if it refuses us, fails for `lostAfterMs` or is silent for `maxPauseMs`. */
  async retry<Answer>(limits: SilenceLimits, request: () => Promise<Answer>): Promise<Answer> {
    let error: unknown
    const { expiry, clear } = this.#startDeadline(limits, () => error !== undefined)
    try {
      for (;;) {
        const attempt = request().then(
          (answer) => ({ answer }),
          (cause: unknown) => {
            error = cause
            const fault = this.#connection.lastError ?? cause
            if (!refusals.test(messageOf(fault))) return sleep(retryMs, undefined)
            throw new Error(`the server at ${this.address} refused: ${this.explain(fault)}`)
          },
        )
        const result = await Promise.race([expiry, attempt])
        if (typeof result === 'object') return result.answer
        if (result === undefined) continue
        const fault = this.#connection.lastError ?? error ?? 'no answer'
        const what = isReply(fault) ? 'answered with an error' : 'was out of reach'
        throw new Error(`the server at ${this.address} ${what} for ${result} ms (${this.explain(fault)})`)
      }
    } finally {
      clear()
    }
  }

  /** From now on, `retry` waits for `closingMs` at most. */
  beginClosing(): void {
    this.#isClosing = true
  }

  /** Gives only the error's message, redacted: a failed login's error holds the password, and a server may quote it. */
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

  /** Calls back when the other side has news of the job. Returns a function that removes the listener. */
  onNews(token: string, listener: () => void): () => void {
    this.#newsListeners.set(token, listener)
    return () => this.#newsListeners.delete(token)
  }

  disconnect(): void {
    this.#connection.close()
  }

  /** Counts ticks, so that the time for which this process was itself stopped is not held against the server. */
  #startDeadline({ lostAfterMs, maxPauseMs }: SilenceLimits, hasFailed: () => boolean) {
    const connection = this.#connection
    const waited = { inAll: 0, failing: 0, closing: 0, quiet: 0 }
    let { bytesRead } = connection
    let timer: NodeJS.Timeout
    const expiry = new Promise<number>((expire) => {
      timer = setInterval(() => {
        waited.inAll += tickMs
        if (connection.isDown || hasFailed()) waited.failing += tickMs
        if (this.#isClosing) waited.closing += tickMs
        waited.quiet = bytesRead === connection.bytesRead ? waited.quiet + tickMs : 0
        bytesRead = connection.bytesRead

        if (waited.failing >= lostAfterMs) expire(lostAfterMs)
        else if (waited.inAll >= maxPauseMs) expire(maxPauseMs)
        else if (waited.closing >= closingMs) expire(closingMs)
        else if (waited.quiet >= lostAfterMs) connection.renew()
      }, tickMs)
    })
    return { expiry, clear: () => clearInterval(timer) }
  }

  #keysOf(token: string): string[] {
    return [`${this.#prefix}job:${token}`, `${this.#prefix}output:${token}`]
  }
}

/** Whether the error came from the server, as opposed to a socket or a library. */
export const isReply = (error: unknown): boolean => error instanceof Error && error.name === 'ReplyError'

export function ignore(): void {}
