import { createHash } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import pLimit, { type LimitFunction } from 'p-limit'
import type { Host } from '../control/hosts.js'
import type { Roster } from '../control/roster.js'
import { ask, type Question, type Reply } from '../control/route.js'
import type { HostNews } from '../control/wire.js'
import type { HostState } from './wire.js'

export type HostList = Pick<Roster, 'current' | 'doubt'>

interface Line {
  path: string
  /** Questions wait here for their turn, because a host drops the connections that it has no room for. */
  inTurn: LimitFunction
  news?: HostNews
  /** Set while a question is out. */
  askedAt?: number | undefined
}

/** A host with no news says so this often, which is how one that has frozen is noticed. */
const waitMs = 1000
const overdueMs = waitMs + 2000
/** It paces a page whose hosts never stop changing, with no timer of the page's, which a hidden tab would slow. */
const paceMs = 150
const mostQuestionsPerHost = 48

/** Leads a page to its hosts. One question brings the news of all, so a frozen one holds up no other. */
export class Gateway {
  readonly #lines = new WeakMap<Host, Line>()
  readonly #closed = new AbortController()
  #lastNumber = 0

  /** The routes of the server's own host need no path. */
  constructor(
    readonly list: HostList,
    readonly own?: Host,
  ) {
    setMaxListeners(0, this.#closed.signal)
  }

  async news(since: string | null, signal: AbortSignal) {
    for (let waitedMs = 0; ; waitedMs += paceMs) {
      this.#askAll()
      await sleep(since === null ? 20 : paceMs, undefined, { ref: false })
      const { hosts, problems } = this.list.current()
      const state = { hosts: hosts.flatMap((host) => this.#stateOf(host) ?? []), problems }
      const tag = createHash('sha256').update(JSON.stringify(state)).digest('hex').slice(0, 16)
      if (tag !== since || waitedMs >= waitMs || signal.aborted) return { ...state, tag }
    }
  }

  async forward(question: Question): Promise<Reply> {
    const start = question.path.lastIndexOf('/') + 1
    const [hostPath, path] = [question.path.slice(0, start), question.path.slice(start)]
    const host = this.list.current().hosts.find((each) => this.#lineTo(each).path === hostPath)
    if (!host) return { status: 404, body: 'That host has gone.' }
    if (host === this.own) return host.route(question)
    // A stop or typing that waits for a paused host is not taken back.
    const signal = question.method === 'GET' ? question.signal : this.#closed.signal
    const pass = async () => host.route({ ...question, path, signal })
    try {
      // `attend` is never answered, so it would keep its turn for ever.
      return await (path === 'attend' ? pass() : this.#lineTo(host).inTurn(pass))
    } catch (error) {
      // A state folder's routes run in this process, and throw their refusals.
      if (host.pid === undefined) throw error
      return { status: 502, body: 'The host was lost before it answered.' }
    }
  }

  close(): void {
    this.#closed.abort()
  }

  #askAll(): void {
    for (const host of this.list.current().hosts) {
      const line = this.#lineTo(host)
      if (line.askedAt !== undefined) continue
      line.askedAt = performance.now()
      const request = `GET host?since=${line.news?.version ?? ''}&wait=${waitMs}`
      void ask<HostNews>(host.route, request, this.#closed)
        .then(
          (news) => void (line.news = news),
          () => this.list.doubt(host),
        )
        .finally(() => (line.askedAt = undefined))
    }
  }

  #stateOf(host: Host): HostState | undefined {
    const { path, news, askedAt = Infinity } = this.#lineTo(host)
    return news && { ...news, path, ...(performance.now() - askedAt > overdueMs && { silent: true }) }
  }

  #lineTo(host: Host): Line {
    const line = this.#lines.get(host) ?? {
      path: host === this.own ? '' : `${host.name}-${++this.#lastNumber}/`,
      inTurn: pLimit(mostQuestionsPerHost),
    }
    this.#lines.set(host, line)
    return line
  }
}
