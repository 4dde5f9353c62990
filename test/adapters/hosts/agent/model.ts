import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { onTestFinished } from 'vitest'

/** A reply that calls one tool. A list of them is one reply, and arguments given as a string are sent as they are. */
export const call = (name, input: unknown = {}) => ({ name, input })
export const bash = (command, more = {}) => call('bash', { command, ...more })
export const never = () => new Promise(() => {})

/**
 * Node's server closes a connection that has been idle for 5 s. After a stall of this process it can do so just as the
 * client uses that connection again, and the agents here make no second try.
 */
export const keepsConnections = { keepAliveTimeout: 0 }

export const chunk = (delta, finish_reason?) =>
  `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`

/**
 * An OpenAI-compatible model on loopback, until the test ends.
 *
 * `script` is a list of replies, after which the model says `ok`, or one function for every request. A reply is
 * some text, a `call`, a list of calls, `{ status, message }`, `{ text, promptTokens, usage, finish }`,
 * `{ raw(response) }`, or a function of the request that gives one of those, sooner or later. A request whose calls
 * and results do not pair up, which a real provider would refuse, fails the test.
 */
export async function serveModel(script) {
  const requests = []
  const failures = []
  let ids = 0

  async function serve(incoming, response) {
    const body = await json(incoming)
    const request = {
      body,
      messages: body.messages.filter(({ role }) => role !== 'system'),
      last: body.messages.at(-1).content,
      results: body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content),
      tools: body.tools?.map((tool) => tool.function.name) ?? [],
      closed: once(response, 'close'),
    }
    const step = Array.isArray(script) ? (script[requests.length] ?? 'ok') : script
    requests.push(request)
    checkPairs(body.messages)
    const reply = typeof step === 'function' ? await step(request) : step
    if (reply.raw) return reply.raw(response.writeHead(200, { 'content-type': 'text/event-stream' }))
    if (reply.status) return response.writeHead(reply.status).end(JSON.stringify({ error: reply }))

    const content = typeof reply === 'string' ? reply : reply.text
    const tool_calls = (content === undefined ? [reply].flat() : []).map(({ name, input }, index) => ({
      index,
      id: `call_${++ids}`,
      type: 'function',
      function: { name, arguments: typeof input === 'string' ? input : JSON.stringify(input) },
    }))
    const finish_reason = reply.finish ?? (tool_calls.length > 0 ? 'tool_calls' : 'stop')
    const usage = { prompt_tokens: reply.promptTokens, ...reply.usage }
    if (body.stream) {
      const words = content?.match(/\S+\s*/g)?.map((word) => chunk({ content: word })) ?? []
      return response.end(`${words.join('')}${chunk({ tool_calls }, finish_reason)}data: [DONE]\n\n`)
    }
    const choices = [{ message: { role: 'assistant', content, tool_calls }, finish_reason }]
    response.end(JSON.stringify({ choices, usage }))
  }

  const server = createServer(keepsConnections, (incoming, response) => {
    serve(incoming, response).catch((error) => {
      if (incoming.complete) failures.push(error)
      response.destroy()
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close().closeAllConnections()
    if (failures.length > 0) throw failures[0]
  })
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`
  return { model: createOpenAICompatible({ name: 'scripted', baseURL })('scripted'), baseURL, requests }
}

function checkPairs(messages) {
  let owed = []
  for (const { role, tool_calls = [], tool_call_id } of [...messages, {}]) {
    const expected = owed.shift()
    if (tool_call_id !== expected)
      throw new Error(`a ${role} message is where the result of ${expected} belongs`)
    if (role === 'assistant') owed = tool_calls.map(({ id }) => id)
  }
}
