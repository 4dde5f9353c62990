import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished } from 'vitest'
import { keepsConnections } from '../model.js'
import { startAgent } from '../support.js'
import { anthropic } from './anthropic.js'
import { chat, responses } from './openai.js'

export const apis = { anthropic, responses, chat }
export const everyApi = Object.keys(apis)
export const everyWay = everyApi.flatMap((api) => [false, true].map((stream) => [api, stream]))

const events = (list) => list.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')

/**
 * An agent that speaks through a real provider package to a server on loopback, which answers 400 to what the real
 * endpoint would. Such a request fails the test.
 *
 * `script` is a list of replies, after which the model says `ok`, or a function of the request. A reply is a part, a
 * list of parts, `{ parts, stop, breaks, stalls }` or `{ refuse, status }`. A part is some text, a `call`, `{ reasoning }`,
 * `{ search: id }` or `{ found: id }`. A stream `breaks` by `closing` or `overload`, or `stalls` until a promise settles.
 */
export async function startOn(apiName, script, { fetch, ...options } = {}) {
  const api = apis[apiName]
  const requests = []
  const faults = []
  let ids = 0

  async function serve(incoming, response) {
    const raw = await text(incoming)
    const request = { raw, body: JSON.parse(raw) }
    const step = Array.isArray(script) ? (script[requests.length] ?? 'ok') : script
    requests.push(request)
    const found = [...api.faults(request.body), ...(/\\ud[89a-f]/.test(raw) ? ['half a surrogate pair'] : [])]
    faults.push(...found)
    request.stale = api.staleThinking?.(request.body)
    const refuse = found[0] ?? request.stale
    const given = refuse ? { refuse } : typeof step === 'function' ? await step(request) : step
    if (given.refuse) {
      const error = { type: 'invalid_request_error', message: given.refuse }
      return response.writeHead(given.status ?? 400).end(JSON.stringify({ type: 'error', error }))
    }
    const { stop, breaks, stalls } = given
    const signature = api.sign?.(request.body)
    const parts = [given.parts ?? given].flat().map((part) => ({
      id: `id_${++ids}`,
      signature,
      ...(typeof part === 'string' ? { text: part } : part),
    }))
    if (!request.body.stream) return response.end(JSON.stringify(api.whole({ parts, stop })))
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(events(api.pieces({ parts })))
    await stalls
    response.end(events({ closing: [], overload: [api.overloaded] }[breaks] ?? api.ending({ parts, stop })))
  }

  const server = createServer(keepsConnections, (incoming, response) => {
    serve(incoming, response).catch((error) => (faults.push(error), response.destroy()))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close().closeAllConnections()
    expect(faults).toEqual([])
  })
  const model = api.model(`http://127.0.0.1:${server.address().port}/v1`, fetch)
  return { ...(await startAgent([], { ...options, model })), requests }
}
