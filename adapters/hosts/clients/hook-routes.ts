import { existsSync, readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { userFolder } from '../../disk/private-folders.js'
import { attempt } from '../../flow/attempt.js'
import { messageOf } from '../../text/wording.js'
import { json, notFound, type Route } from '../control/route.js'
import { linkFor, type HookEvent } from './hook-protocol.js'

export interface HookCall {
  event: HookEvent
  /** The client's id of the conversation. */
  session: string
  /** Aborts when the hook has gone. */
  signal: AbortSignal
}

/** Gives a text for the model, if there is one. */
export type HookHandler = (call: HookCall) => string | undefined | Promise<string | undefined>

/** The server's side of hook-protocol.ts. */
export class HookRoutes {
  readonly #handlers = new Map<string, HookHandler>()

  /** Without a control socket, no hook can come. */
  constructor(readonly socket: string | undefined) {
    process.once('exit', () => {
      const links = [...this.#handlers.keys()].map(linkFor)
      // A conversation that has been resumed elsewhere has taken its link over.
      for (const link of links) attempt(() => readlinkSync(link) === socket && rmSync(link))
    })
  }

  /** Leads the hooks that have this key to this server, and says whether that worked. */
  open(key: string, handler: HookHandler): boolean {
    if (!this.socket) return false
    this.#handlers.set(key, handler)
    try {
      removeDeadLinks()
      rmSync(linkFor(key), { force: true })
      symlinkSync(this.socket, linkFor(key))
      return true
    } catch (error) {
      console.warn(`xstate-jobs: the client's hooks cannot reach this server: ${messageOf(error)}`)
      return false
    }
  }

  readonly route: Route = async ({ query, signal }) => {
    const handler = this.#handlers.get(query.get('key') ?? '')
    const session = query.get('session')
    if (!handler || !session) return notFound
    return json((await handler({ event: query.get('event') as HookEvent, session, signal })) ?? null)
  }
}

/** A server that was killed has left its links behind. */
function removeDeadLinks(): void {
  const links = readdirSync(userFolder()).filter((name) => name.endsWith('.hook'))
  for (const link of links.map((name) => join(userFolder(), name))) {
    if (!existsSync(link)) rmSync(link, { force: true })
  }
}
