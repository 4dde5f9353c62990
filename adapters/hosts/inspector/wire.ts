// What the page asks of its own server. All else goes to a host, as ../control/wire.ts describes.
import type { HostView } from '../control/wire.js'

/** Over its WebSocket, the page asks what could also be asked by HTTP, or takes a question back. */
export type PageMessage =
  { id: number; method: 'GET' | 'POST'; url: string; body: string } | { cancel: number }

/** The answer to the question with this id. Answers come as they are ready, so a slow one holds up no other. */
export interface ServerMessage {
  id: number
  /** As in HTTP. 502 says that the host was lost before it answered. */
  status: number
  text: string
}

export interface HostState extends HostView {
  /** What the paths of its routes begin with. A new path is a new board, with keys of its own. */
  path: string
  /** Changes when it has news. */
  version: number
  ending?: true
  /** A question to it is overdue. */
  silent?: true
}

/** `GET hosts?since=TAG`, which holds back an answer that has no news for a second, and so shows that the server is alive. */
export interface HostsUpdate {
  tag: string
  hosts: HostState[]
  problems: string[]
  /** The server is itself the one host, and goes with it. */
  isOwn: boolean
  /** Set if it can feed Stately's viewer. */
  viewerUrl?: string | undefined
}

/** `GET stately?since=NEXT`. Without `since`, or after falling behind, it gives every live actor afresh. With `wait`, it waits for an event. */
export interface StatelyUpdate {
  viewerUrl: string
  next: number
  /** To be posted to the viewer as they are. */
  events: unknown[]
}
