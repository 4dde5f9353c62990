// The page's one connection to its server. A question is answered, or the connection is seen to go: none times out.
import type { PageMessage, ServerMessage } from '../wire.js'

const retryMs = 500

/** The server's own answer that it will not do something. */
export class Refusal extends Error {}

interface Asking {
  /** Makes it a POST. */
  body?: string
  /** Takes the question back. */
  signal?: AbortSignal | undefined
}

const waiting = new Map<number, { resolve(answer: ServerMessage): void; reject(error: unknown): void }>()
let connection: Promise<WebSocket> | undefined
let lastId = 0

/** One of the requests in the two wire.ts. After any error but a `Refusal`, it may or may not have been carried out. */
export async function ask<Answer>(url: string, { body, signal }: Asking = {}) {
  const socket = await (connection ??= connect())
  signal?.throwIfAborted()
  const id = ++lastId
  const send = (message: PageMessage) => socket.send(JSON.stringify(message))
  const cancel = (): void => {
    send({ cancel: id })
    waiting.get(id)?.reject(signal!.reason)
  }
  signal?.addEventListener('abort', cancel)
  const { status, text } = await new Promise<ServerMessage>((resolve, reject) => {
    waiting.set(id, { resolve, reject })
    send({ id, method: body === undefined ? 'GET' : 'POST', url, body: body ?? '' })
  }).finally(() => {
    waiting.delete(id)
    signal?.removeEventListener('abort', cancel)
  })
  if (status === 502) throw new Error(text)
  if (status >= 400) throw new Refusal(text)
  return (status === 204 ? undefined : JSON.parse(text)) as Answer
}

/** Once it has closed, the next question opens another. No question is sent a second time. */
function connect(): Promise<WebSocket> {
  const socket = new WebSocket(`ws://${location.host}${location.pathname.replace(/[^/]*$/, '')}`)
  socket.addEventListener('message', ({ data }: MessageEvent<string>) => {
    const answer = JSON.parse(data) as ServerMessage
    waiting.get(answer.id)?.resolve(answer)
  })
  return new Promise((resolve, reject) => {
    socket.addEventListener('open', () => resolve(socket))
    socket.addEventListener('close', () => {
      const error = new Error('The connection was lost.')
      connection = undefined
      reject(error)
      for (const question of waiting.values()) question.reject(error)
    })
  })
}

/** Runs one round at a time, until the function that it returns is called. A round gives the pause after it, in ms. */
export function poll(
  round: (signal: AbortSignal) => Promise<number>,
  onFailure?: (error: Error) => void,
): () => void {
  const controller = new AbortController()
  const { signal } = controller
  const run = async (): Promise<void> => {
    while (!signal.aborted) {
      const pauseMs = await round(signal).catch((error: Error) => {
        if (!signal.aborted) onFailure?.(error)
        return retryMs
      })
      if (pauseMs > 0) await new Promise((resolve) => setTimeout(resolve, pauseMs))
    }
  }
  void run()
  return () => controller.abort()
}
