// Routes over HTTP, on a server that never keeps its process alive.
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { JobError } from '../../../actors/index.js'
import type { Download, Reply, Route } from './route.js'

/** Finds the route for a request and the address within it, or gives the reply that turns the request away. */
export type Gate = (request: IncomingMessage) => { route: Route; url: string } | Reply

const longestUnreadSeconds = 5
const longestUnreadDownloadSeconds = 30
const longestBodyBytes = 1024 * 1024

export function createRouteServer(gate: Gate, headers: Record<string, string> = {}): Server {
  const answer = async (incoming: IncomingMessage, signal: AbortSignal): Promise<Reply> => {
    const admitted = gate(incoming)
    if ('status' in admitted) return admitted
    const { 'content-length': length = 0, 'transfer-encoding': isUnsized } = incoming.headers
    if (isUnsized || Number(length) > longestBodyBytes)
      return { status: 413, body: 'Send at most 1 MiB, with its length.' }
    const [path = '', query] = admitted.url.split('?')
    const body = await text(incoming)
    // The asker has done its part. How long it now waits for news is up to the route.
    incoming.socket.setTimeout(0)
    return admitted.route({ method: incoming.method!, path, query: new URLSearchParams(query), body, signal })
  }
  const respond = async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    const unwanted = new AbortController()
    response.once('close', () => unwanted.abort())
    const {
      status,
      type = 'text/plain',
      location,
      body,
      download,
    } = await answer(incoming, unwanted.signal).catch(failure)
    if (download) return sendDownload(response, download, headers)
    response.once(
      'close',
      dropIfUnread(() => response.destroy()),
    )
    if (location) response.setHeader('location', location)
    response.writeHead(status, { ...headers, 'content-type': `${type}; charset=utf-8` }).end(body)
  }

  const server = createServer((incoming, response) => void respond(incoming, response))
  // With these, viewers that stop reading can hold only so many answers, and only for so long.
  server.maxConnections = 128
  server.maxRequestsPerSocket = 1
  server.timeout = 30_000
  return server.on('connection', (socket) => socket.unref()).unref()
}

/** It goes as fast as it is read. If its source fails, the response is broken off, so that it cannot pass for whole. */
async function sendDownload(
  response: ServerResponse,
  { name, chunks }: Download,
  headers: Record<string, string>,
) {
  const awaitReader = () => dropIfUnread(() => response.destroy(), longestUnreadDownloadSeconds)
  let wasRead = (): void => {}
  async function* watched() {
    for await (const chunk of chunks) {
      wasRead = awaitReader()
      yield chunk
      wasRead()
    }
    wasRead = awaitReader()
  }
  response.writeHead(200, {
    ...headers,
    'content-type': 'text/plain; charset=utf-8',
    'content-disposition': `attachment; filename="${name.replace(/[^\w.-]/g, '_')}"`,
  })
  // The pipeline destroys the response if it fails.
  await pipeline(watched(), response).catch(() => {})
  wasRead()
}

export function closeServer(server: Server): Promise<void> {
  return new Promise((resolve) => {
    server.ref().close(() => resolve())
    server.closeAllConnections()
  })
}

/**
 * A write that nobody reads keeps Node running, even on a socket that is unreferenced. Call the result once it has been
 * read. This counts ticks, so that a pause of our own process is not held against the viewer.
 */
export function dropIfUnread(drop: () => void, longestSeconds = longestUnreadSeconds): () => void {
  let seconds = 0
  const timer = setInterval(() => ++seconds === longestSeconds && drop(), 1000).unref()
  return () => clearInterval(timer)
}

export function failure(error: unknown): Reply {
  return error instanceof JobError
    ? { status: 409, body: error.message }
    : { status: 500, body: String(error) }
}
