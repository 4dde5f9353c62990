import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { messagesApi, responsesApi } from './model-apis.js'

const apis = { '/v1/responses': responsesApi, '/v1/messages': messagesApi }

/** The model's answers. `server` names the MCP server that has the tool, if the tool is not the product's own. */
export const say = (text) => ({ text })
export const call = (tool, input = {}, server?) => ({ tool, input, server })
export const refuse = (status, message) => ({ status, message })

/**
 * A model on loopback that speaks the Responses API and the Messages API, until the test ends.
 *
 * `script` is a generator function, which may be async. It is called with the first request. Each `yield`
 * answers a request and gives the next, as `{ body, headers, result }`, where `result` is the text of the latest tool
 * result. What the script returns answers every later request. If it throws, the test fails.
 */
export async function scriptedModel(script) {
  const requests = []
  const failures = []
  let steps, last

  async function answerTo(request) {
    requests.push(request)
    if (last) return last
    const { value, done } = await (steps ??= script(request)).next(request)
    return done ? (last = value ?? say('done')) : value
  }

  async function serve(request, response) {
    const api = apis[request.url.split('?')[0]]
    if (!api || request.method !== 'POST') return void response.writeHead(404).end()
    const body = await json(request)
    const answer = await answerTo({ body, headers: request.headers, result: api.latestResult(body) }).catch(
      (error) => {
        failures.push(error)
        return (last = refuse(400, `the script failed: ${error.message}`))
      },
    )
    if (answer.status) {
      response.writeHead(answer.status, { 'content-type': 'application/json' })
      const error = { type: 'invalid_request_error', message: answer.message }
      return void response.end(JSON.stringify({ type: 'error', error }))
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const event of api.events(answer, requests.length, body)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    }
    response.end()
  }

  // A product that is stopped may leave half a request.
  const server = createServer(
    (request, response) => void serve(request, response).catch(() => response.destroy()),
  )
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close().closeAllConnections()
    if (failures.length > 0) throw failures[0]
  })
  return { url: `http://127.0.0.1:${server.address().port}`, requests }
}
