import { randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { JobError } from '../../../actors/index.js'

export interface Reply {
  status: number
  type?: string
  location?: string
  body?: string | Uint8Array
}

export type Route = (method: string, path: string, query: URLSearchParams) => Reply | Promise<Reply>

export interface LocalServer {
  url: string
  close(this: void): Promise<void>
}

// The page has given up on an answer by then.
const longestAnswerMs = 5000

/** Serves only this machine, only those who have the address, and only while something else keeps the process up. */
export async function serveLocally(port: number, frameOrigin: string, route: Route): Promise<LocalServer> {
  // In the path rather than the query, so that the page's relative requests carry it too.
  const prefix = `/${randomBytes(24).toString('hex')}/`
  const headers = {
    'cache-control': 'no-store',
    'content-security-policy': `default-src 'self'; img-src data:; frame-src ${frameOrigin}; frame-ancestors 'none'; base-uri 'none'`,
    'referrer-policy': 'same-origin',
    'x-content-type-options': 'nosniff',
  }

  const answer = async (request: IncomingMessage): Promise<Reply> => {
    const { method = '', url = '' } = request
    if (!isFromOurPage(request) || !startsWithSecret(`${url}/`, prefix)) {
      return { status: 403, body: 'Forbidden. Open the whole address that the program printed.' }
    }
    if (url.length < prefix.length) return { status: 307, location: prefix }
    const [path = '', query] = url.slice(prefix.length).split('?')
    return route(method, path, new URLSearchParams(query))
  }
  const respond = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const reply = await answer(request).catch((error: unknown): Reply => ({
      status: 500,
      body: String(error),
    }))
    const { status, type = 'text/plain', location, body } = reply
    // A write that nobody reads keeps Node running, even on a socket that is unreferenced.
    const deadline = setTimeout(() => response.destroy(), longestAnswerMs).unref()
    response.once('close', () => clearTimeout(deadline))
    if (location) response.setHeader('location', location)
    response.writeHead(status, { ...headers, 'content-type': `${type}; charset=utf-8` }).end(body)
  }

  const server = createServer((request, response) => void respond(request, response))
  // With these, viewers that stop reading can hold only so many answers, and only for so long.
  server.maxConnections = 64
  server.maxRequestsPerSocket = 1
  server.timeout = 30_000
  server.on('connection', (socket) => socket.unref())
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: NodeJS.ErrnoException) => {
    throw new JobError(
      'invalid-argument',
      `the inspector cannot listen on port ${port} (${cause.code}); choose another, or leave it out`,
      { cause },
    )
  })
  server.unref()

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
    close: () =>
      new Promise((resolve) => {
        server.ref().close(() => resolve())
        server.closeAllConnections()
      }),
  }
}

/** The Host check defeats DNS rebinding, and the Origin check a page elsewhere that has learnt the address. */
function isFromOurPage({ headers: { host, origin }, socket }: IncomingMessage): boolean {
  const ours = [`127.0.0.1:${socket.localPort}`, `localhost:${socket.localPort}`]
  return ours.includes(host ?? '') && (origin === undefined || origin === `http://${host}`)
}

function startsWithSecret(url: string, prefix: string): boolean {
  const given = Buffer.from(url).subarray(0, prefix.length)
  return given.length === prefix.length && timingSafeEqual(given, Buffer.from(prefix))
}
