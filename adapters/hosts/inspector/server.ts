import { randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import type { IncomingMessage } from 'node:http'
import type { AddressInfo } from 'node:net'
import type { Duplex } from 'node:stream'
import { JobError } from '../../../actors/index.js'
import { closeServer, createRouteServer, type Gate } from '../control/http.js'
import type { Route } from '../control/route.js'

export interface LocalServer {
  url: string
  /** An address that leads to `url` once. Other users can read a browser's command line. */
  ticket(this: void): string
  close(this: void): Promise<void>
}

/** Room for the longest body, with every character escaped. */
const longestMessageBytes = 8 * 1024 * 1024

/** Serves only this machine, only those who have the address, and only while something else keeps the process up. */
export async function serveLocally(port: number, route: Route, frameOrigin = "'none'"): Promise<LocalServer> {
  const [{ WebSocketServer }, { answerQuestions }] = await Promise.all([
    import('ws'),
    import('./connection.js'),
  ])
  // In the path rather than the query, so that the page's relative requests carry it too.
  const prefix = secretPath()
  let ticket: string | undefined
  const headers = {
    'cache-control': 'no-store',
    // The terminal writes its own style sheets, and the worker that lays out charts is kept for when the server has gone.
    'content-security-policy': `default-src 'self'; style-src 'self' 'unsafe-inline'; worker-src blob:; img-src data:; frame-src ${frameOrigin}; frame-ancestors 'none'; base-uri 'none'`,
    'referrer-policy': 'same-origin',
    'x-content-type-options': 'nosniff',
  }

  const gate: Gate = (request) => {
    const { url = '' } = request
    if (ticket && isFromOurPage(request) && startsWithSecret(url, ticket)) {
      ticket = undefined
      return { status: 307, location: prefix }
    }
    if (!isFromOurPage(request) || !startsWithSecret(`${url}/`, prefix)) {
      return { status: 403, body: 'Forbidden. Open the whole address that the program printed.' }
    }
    return url.length < prefix.length
      ? { status: 307, location: prefix }
      : { route, url: url.slice(prefix.length) }
  }
  const server = createRouteServer(gate, headers)
  const pages = new WebSocketServer({ noServer: true, maxPayload: longestMessageBytes })
  server.on('upgrade', (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    if ('route' in gate(request)) {
      pages.handleUpgrade(request, socket, head, (page) => void answerQuestions(page, route))
    } else {
      socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n', () => socket.destroy())
    }
  })
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: NodeJS.ErrnoException) => {
    throw new JobError(
      'invalid-argument',
      `the inspector cannot listen on port ${port} (${cause.code}); choose another, or leave it out`,
      { cause },
    )
  })
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return {
    url: origin + prefix,
    ticket: () => origin + (ticket = secretPath()),
    close() {
      for (const page of pages.clients) page.terminate()
      return closeServer(server)
    },
  }
}

const secretPath = () => `/${randomBytes(24).toString('hex')}/`

/** The Host check defeats DNS rebinding, and the Origin check a page elsewhere that has learnt the address. */
function isFromOurPage({ headers: { host, origin }, socket }: IncomingMessage): boolean {
  const ours = [`127.0.0.1:${socket.localPort}`, `localhost:${socket.localPort}`]
  return ours.includes(host ?? '') && (origin === undefined || origin === `http://${host}`)
}

function startsWithSecret(url: string, prefix: string): boolean {
  const given = Buffer.from(url).subarray(0, prefix.length)
  return given.length === prefix.length && timingSafeEqual(given, Buffer.from(prefix))
}
