import { randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import type { IncomingMessage } from 'node:http'
import type { AddressInfo } from 'node:net'
import { JobError } from '../../../actors/index.js'
import { closeServer, createRouteServer, type Gate } from '../control/http.js'
import type { Route } from '../control/route.js'

export interface LocalServer {
  url: string
  close(this: void): Promise<void>
}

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

  const gate: Gate = (request) => {
    const { url = '' } = request
    if (!isFromOurPage(request) || !startsWithSecret(`${url}/`, prefix)) {
      return { status: 403, body: 'Forbidden. Open the whole address that the program printed.' }
    }
    return url.length < prefix.length
      ? { status: 307, location: prefix }
      : { route, url: url.slice(prefix.length) }
  }
  const server = createRouteServer(gate, headers)
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: NodeJS.ErrnoException) => {
    throw new JobError(
      'invalid-argument',
      `the inspector cannot listen on port ${port} (${cause.code}); choose another, or leave it out`,
      { cause },
    )
  })
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
    close: () => closeServer(server),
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
