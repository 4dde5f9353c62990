// The server's end of a page's WebSocket, which carries the same questions and answers as HTTP does.
import { on } from 'node:events'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { WebSocket } from 'ws'
import * as z from 'zod'
import { dropIfUnread, failure } from '../control/http.js'
import type { Reply, Route } from '../control/route.js'
import type { PageMessage, ServerMessage } from './wire.js'

const pageMessage = z.union([
  z.object({ id: z.int(), method: z.enum(['GET', 'POST']), url: z.string(), body: z.string() }),
  z.object({ cancel: z.int() }),
]) satisfies z.ZodType<PageMessage>

const mostOpenQuestions = 500
const tooMany: Reply = { status: 429, body: 'Too many questions are waiting for an answer.' }

/** Takes a page's questions in order, and answers each when it can. It resolves once the connection has gone. */
export async function answerQuestions(socket: WebSocket, route: Route): Promise<void> {
  const open = new Map<number, AbortController>()
  let sent = Promise.resolve()

  const answer = async ({ id, method, url, body }: Exclude<PageMessage, { cancel: number }>) => {
    const unwanted = new AbortController()
    const { signal } = unwanted
    const [path = '', query] = url.split('?')
    const ask = async () => route({ method, path, query: new URLSearchParams(query), body, signal })
    open.set(id, unwanted)
    const reply = open.size > mostOpenQuestions ? tooMany : await ask().catch(failure)
    open.delete(id)
    if (!signal.aborted) sent = send(socket, id, reply)
  }

  // An error closes the socket, and one may come after the loop is over.
  socket.on('error', () => {})
  try {
    for await (const [data] of on(socket, 'message', { close: ['close'], highWaterMark: 16 })) {
      const message = pageMessage.parse(JSON.parse(String(data)))
      if ('cancel' in message) open.get(message.cancel)?.abort()
      else if (open.has(message.id)) break
      else void answer(message)
      // A viewer that does not read its answers gets no more of them, so they cannot pile up here.
      await nextTurn()
      await sent
    }
  } catch {
    // The connection broke, or what came over it was not from our page.
  } finally {
    socket.terminate()
    for (const unwanted of open.values()) unwanted.abort()
  }
}

function send(socket: WebSocket, id: number, { status, body = '' }: Reply): Promise<void> {
  const text = typeof body === 'string' ? body : Buffer.from(body as Uint8Array).toString()
  const wasRead = dropIfUnread(() => socket.terminate())
  return new Promise<void>((resolve) => {
    socket.send(JSON.stringify({ id, status, text } satisfies ServerMessage), () => resolve())
  }).then(wasRead)
}
