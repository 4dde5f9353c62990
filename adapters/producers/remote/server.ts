import { unescape } from 'node:querystring'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Redis } from 'ioredis'
import { loadPeer } from '../../peers.js'
import { messageOf } from '../../text.js'
import { script } from './script.js'
import type { Settings } from './settings.js'

const load = <Module>(peer: () => Promise<Module>) => loadPeer('xstate-jobs/remote', 'bullmq ioredis', peer)
export const bullmq: typeof import('bullmq') = await load(() => import('bullmq'))
const ioredis = await load(() => import('ioredis'))

type Argument = string | number | Buffer
type Scripted = Redis & { stepBuffer(...values: Argument[]): Promise<unknown> }

/** How long a side that is leaving waits for an answer. */
export const farewellMs = 2000
const retryMs = 100
const keyPrefix = 'xstate-jobs'
const queueKeys = ['meta', 'id', 'events', 'wait', 'active', 'delayed', 'stalled', 'marker']
const refusals = /NOAUTH|WRONGPASS|NOPERM|ACL failure|user executing the script|DB index/
const reconnection = {
  maxRetriesPerRequest: null,
  retryStrategy: (attempt: number) => Math.min(50 * attempt, 500),
  // This timer keeps the process alive, even for a socket that has closed already.
  disconnectTimeout: 50,
}

/** One side's connections to the server. Nothing that leaves here holds the password. */
export class Server {
  readonly queueOptions: { connection: Redis; prefix: string }
  /** In braces, so that BullMQ's keys and ours hash alike. */
  readonly queue: string
  readonly address: string
  readonly #client: Redis
  readonly #listener: Redis
  readonly #password: string
  readonly #prefix: string
  readonly #nudges = new Map<string, () => void>()
  readonly #onHurry = new Set<() => void>()
  #hurried = false
  #isShut = false
  /** The connection's latest error, until the server is reached again. */
  #fault: unknown

  constructor({ queue, connection }: Settings, side: 'hosts' | 'workers') {
    this.address = `${connection.host}:${connection.port}`
    this.queue = `{${queue}}`
    this.#password = connection.password
    this.#prefix = `${keyPrefix}:${this.queue}:shell:`
    this.#client = new ioredis.Redis({ ...connection, ...reconnection })
    this.#client.defineCommand('step', { lua: script })
    this.#client.on('ready', () => (this.#fault = undefined))
    this.#client.on('error', (error: Error & { command?: { name: string } }) => {
      if (this.#isShut) return
      this.#fault = error
      // ioredis would carry on in database 0.
      if (error.command?.name === 'select' && refusals.test(error.message)) this.disconnect()
    })
    this.queueOptions = { connection: this.#client, prefix: keyPrefix }

    // Messages only hurry a step that would have come anyway, so one that is missed costs nothing else.
    this.#listener = this.#client.duplicate({ autoResubscribe: false }).on('error', ignore)
    const catchUp = () => this.#nudges.forEach((nudge) => nudge())
    this.#listener.on('ready', () => void this.#listener.subscribe(this.#prefix + side).then(catchUp, ignore))
    this.#listener.on('message', (_channel, token: string) => this.#nudges.get(token)?.())
  }

  get isConnected(): boolean {
    return this.#client.status === 'ready'
  }

  step(
    name: 'submit' | 'look' | 'claim' | 'report' | 'present',
    token: string,
    ...values: Argument[]
  ): Promise<unknown> {
    const bullmqKeys = [token, ...queueKeys].map((key) => `${keyPrefix}:${this.queue}:${key}`)
    const keys = [...this.#keysOf(token), `${this.#prefix}workers`, ...bullmqKeys]
    return (this.#client as Scripted).stepBuffer(keys.length, ...keys, name, token, this.#prefix, ...values)
  }

  forget(token: string): Promise<unknown> {
    return this.#client.del(this.#keysOf(token))
  }

  sayPresent(): Promise<unknown> {
    return this.step('present', '')
  }

  /** Tries until the server answers, and rejects once it has not for `limitMs`, or if it refuses us. */
  async ask<Answer>(limitMs: number, request: () => Promise<Answer>): Promise<Answer> {
    const timers: NodeJS.Timeout[] = []
    let giveUp!: (waitedMs: number) => void
    const limit = new Promise<number>((resolve) => (giveUp = resolve))
    const allow = (ms: number) => timers.push(setTimeout(giveUp, ms, ms))
    const hurry = () => allow(farewellMs)
    allow(limitMs)
    if (this.#hurried) hurry()
    this.#onHurry.add(hurry)
    let fault: unknown
    try {
      for (;;) {
        const attempt = request().then(
          (answer) => ({ answer }),
          (error: unknown) => {
            fault = this.#fault ?? error
            if (!refusals.test(messageOf(fault))) return sleep(retryMs, undefined)
            throw new Error(`the server at ${this.address} refused: ${this.explain(fault)}`)
          },
        )
        const result = await Promise.race([limit, attempt])
        if (typeof result === 'object') return result.answer
        if (result === undefined) continue
        const why = this.explain(fault ?? this.#fault ?? 'no answer')
        throw new Error(`the server at ${this.address} was out of reach for ${result} ms (${why})`)
      }
    } finally {
      timers.forEach(clearTimeout)
      this.#onHurry.delete(hurry)
    }
  }

  /** From now on, `ask` waits for `farewellMs` at most. */
  hurry(): void {
    this.#hurried = true
    for (const hurry of this.#onHurry) hurry()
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
    return password !== '' && (text === password || unescape(text).includes(`:${password}@`))
  }

  /** Calls back when the other side has news of the job. Returns its undo. */
  onNews(token: string, nudge: () => void): () => void {
    this.#nudges.set(token, nudge)
    return () => this.#nudges.delete(token)
  }

  disconnect(): void {
    this.#isShut = true
    this.#client.disconnect()
    this.#listener.disconnect()
  }

  #keysOf(token: string): string[] {
    return [`${this.#prefix}job:${token}`, `${this.#prefix}output:${token}`]
  }
}

export function ignore(): void {}
