// What `findHosts` finds, for a viewer that stays while hosts come and go.
import { setMaxListeners } from 'node:events'
import { stateFolders } from '../../disk/private-folders.js'
import { pidOf, sockets } from './directory.js'
import { leftOut, patienceMs, reach, silenceOf, visitFolders, type Host, type Hosts } from './hosts.js'

interface Caller {
  since: number
  /** Undefined until it has answered. */
  host?: Host
}

const lookEveryMs = 400
/** A host takes or leaves its state folder a moment apart from its socket. */
const settleMs = 400

/** It looks only when it is asked, and never waits for a host. */
export class Roster {
  readonly #callers = new Map<string, Caller>()
  readonly #dead = new Set<string>()
  readonly #closed = new AbortController()
  #visits: Hosts | undefined
  #renewal: Promise<void> | undefined
  #lookedAt = -Infinity
  /** The sockets and folders as they were last seen, since when, and as they were at the last visit. */
  #seen = { names: '', at: 0 }
  #visited: string | undefined

  constructor() {
    setMaxListeners(0, this.#closed.signal)
  }

  current(): { hosts: Host[]; problems: string[] } {
    const now = performance.now()
    if (now - this.#lookedAt >= lookEveryMs && !this.#closed.signal.aborted) this.#look(now)
    const callers = [...this.#callers]
    const silent = callers.filter(([, { host, since }]) => !host && now - since > patienceMs)
    return {
      hosts: [...callers.flatMap(([, { host }]) => host ?? []), ...(this.#visits?.hosts ?? [])],
      problems: [
        ...silent.map(([socket]) => silenceOf(pidOf(socket))),
        ...(this.#visits?.problems ?? []),
      ].map(leftOut),
    }
  }

  /** For a host that has failed to answer. One that was killed has left its socket behind. */
  doubt(host: Host): void {
    for (const [socket, caller] of this.#callers) if (caller.host === host) void this.#call(socket, caller)
  }

  async close(): Promise<void> {
    this.#closed.abort()
    await this.#renewal
    await this.#visits?.close()
  }

  #look(now: number): void {
    this.#lookedAt = now
    const found = sockets().filter((socket) => !this.#dead.has(socket))
    for (const socket of this.#callers.keys()) if (!found.includes(socket)) this.#callers.delete(socket)
    for (const socket of found.filter((each) => !this.#callers.has(each))) {
      const caller = { since: now }
      this.#callers.set(socket, caller)
      void this.#call(socket, caller)
    }
    const names = [...found, ...stateFolders().map(({ name }) => name)].join()
    if (names !== this.#seen.names) this.#seen = { names, at: now }
    const isDue = this.#visited === undefined || (names !== this.#visited && now - this.#seen.at >= settleMs)
    if (isDue) this.#renewal ??= this.#renew(names).finally(() => (this.#renewal = undefined))
  }

  /** The question waits in a frozen host's socket, and is answered when the host goes on. */
  async #call(socket: string, caller: Caller): Promise<void> {
    try {
      const host = await reach(socket, this.#closed.signal)
      if (host) caller.host ??= host
      else {
        this.#callers.delete(socket)
        // One that is still there belongs to another machine, or is about to go.
        if (sockets().includes(socket)) this.#dead.add(socket)
      }
    } catch {
      // It stays on the list as one that does not answer.
    }
  }

  async #renew(names: string): Promise<void> {
    const earlier = this.#visits
    this.#visited = names
    this.#visits = await visitFolders()
    await earlier?.close()
  }
}
