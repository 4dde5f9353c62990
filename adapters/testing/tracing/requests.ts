// A pool outlives the work, so it is the request that must be over, and not its connection.
import type { ClientRequest } from 'node:http'
import type { Socket } from 'node:net'
import type { Opening } from './context.js'
import { failSoon, systemError } from './faults.js'
import type { Resource } from './resource.js'
import { spyOn } from './spy.js'

/** As undici, which is behind `fetch`, publishes it. */
export interface FetchRequest {
  method: string
  origin: string
  path: string
  upgrade: string | null
}

interface Progress {
  send(socket: Socket): void
  end(how: 'answered' | 'aborted'): void
}

const fetches = new WeakMap<FetchRequest, Progress>()

export function progressOf(request: FetchRequest): Progress | undefined {
  return fetches.get(request)
}

export function fetchResource(request: FetchRequest, { witness, origin }: Opening): Resource {
  let ending: string | undefined
  let socket: Socket | undefined
  let isToFail = false
  const progress: Progress = {
    send(over) {
      socket = over
      // Before an answer can come, and the pool lend the connection to somebody else.
      if (isToFail) process.nextTick(() => over.destroy(systemError('read', 'ECONNRESET')))
    },
    end(how) {
      if (!ending && how === 'answered') witness.waited(resource, request.method)
      ending ??= how
    },
  }
  const resource: Resource = {
    kind: 'request',
    origin,
    describe: () => inWords(request.method, request.origin, request.path),
    // A WebSocket keeps the connection for itself.
    isOpen: () => (request.upgrade && socket ? !socket.destroyed : !ending),
    close: () => socket?.destroy(),
    // One that is aborted while it connects is told so only once it has.
    mayBeClosing: () => true,
    ranOut: () => ending === 'answered' && !request.upgrade,
    onlyReads: request.method === 'GET',
    faults: () => ['reset'],
    fail: () => void (isToFail = true),
  }
  fetches.set(request, progress)
  return resource
}

export function httpResource(request: ClientRequest, { witness, origin }: Opening): Resource {
  let answered = false
  let closed = false
  const resource: Resource = {
    kind: 'request',
    origin,
    describe: () =>
      inWords(request.method, `${request.protocol}//${String(request.getHeader('host'))}`, request.path),
    isOpen: () => !closed && !request.destroyed,
    close: () => request.destroy(),
    mayBeClosing: () => true,
    onlyReads: request.method === 'GET',
    faults: () => ['reset'],
    fail: () => failSoon(witness, () => answered || request.destroy(systemError('read', 'ECONNRESET'))),
  }
  spyOn(request, 'emit', (event, response) => {
    closed ||= event === 'close'
    if (event !== 'response') return
    spyOn(response as object, 'push', (chunk) => {
      if (chunk === null && !answered) witness.waited(resource, request.method)
      answered ||= chunk === null
    })
  })
  return resource
}

/** The query is left out, for it may hold a secret. */
function inWords(method: string, origin: string, path: string): string {
  return `a request (${method} ${origin}${path.replace(/\?.*/s, '')})`
}
