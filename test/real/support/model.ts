import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { eventually } from '../../support/processes.js'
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
    try {
      const { value, done } = await (steps ??= script(request)).next(request)
      return done ? (last = value ?? say('done')) : value
    } catch (error) {
      failures.push(error)
      return (last = refuse(400, `the script failed: ${error.message}`))
    }
  }

  onTestFinished(() => {
    if (failures.length > 0) throw failures[0]
  })
  return { url: await serveModel(answerTo), requests }
}

/**
 * A model that the test answers by hand, for a test that also acts between the requests.
 *
 * `next()` gives the oldest request that it has not given yet, as `{ body, headers, result, news, answer }`. `news` is
 * the JSON of what the conversation gained since the model last spoke, and `answer` takes a `say`, a `call` or a
 * `refuse`. `reply(request, answer)` answers one request and gives the next.
 */
export async function steeredModel() {
  const requests = []
  let taken = 0

  const url = await serveModel((request) => {
    // A request without tools is the program's own, such as for the conversation's title.
    if (!request.body.tools?.length) return say('untitled')
    return new Promise((answer) => requests.push({ ...request, answer }))
  })

  async function next() {
    await eventually(() => requests.length).toBeGreaterThan(taken)
    return requests[taken++]
  }

  function reply(request, answer) {
    request.answer(answer)
    return next()
  }

  return { url, requests, next, reply }
}

async function serveModel(answerTo) {
  let turns = 0

  async function serve(request, response) {
    const api = apis[request.url.split('?')[0]]
    if (!api || request.method !== 'POST') return void response.writeHead(404).end()
    const body = await json(request)
    const { headers } = request
    const answer = await answerTo({ body, headers, result: api.latestResult(body), news: api.news(body) })
    if (answer.status) {
      response.writeHead(answer.status, { 'content-type': 'application/json' })
      const error = { type: 'invalid_request_error', message: answer.message }
      return void response.end(JSON.stringify({ type: 'error', error }))
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const event of api.events(answer, ++turns, body)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    }
    response.end()
  }

  // A product that is stopped may leave half a request.
  const server = createServer(
    (request, response) => void serve(request, response).catch(() => response.destroy()),
  )
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}`
}
