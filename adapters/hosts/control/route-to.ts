import { request, type IncomingMessage } from 'node:http'
import { buffer } from 'node:stream/consumers'
import type { Question, Route } from './route.js'

/** The routes of the host behind a socket. It rejects if the host has gone. */
export function routeTo(socketPath: string): Route {
  return async ({ method, path, query, body, signal }: Question) => {
    const options = { socketPath, method, path: `/${path}?${query.toString()}`, signal, agent: false }
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(options, resolve).on('error', reject).end(body)
    })
    const name = /filename="(.*)"/.exec(response.headers['content-disposition'] ?? '')?.[1]
    if (name) return { status: 200, download: { name, chunks: response } }
    return {
      status: response.statusCode!,
      type: response.headers['content-type']?.split(';')[0],
      body: await buffer(response),
    }
  }
}
