import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { pipeUIMessageStreamToResponse } from 'ai'
import { build } from 'esbuild'
import { createJobRegistry, JobError } from 'xstate-jobs'
import { createAgent, createAgentUI } from 'xstate-jobs/agent'

const { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: apiKey = '', OPENAI_MODEL: modelId } = process.env
if (!baseURL || !modelId) {
  console.log('Set OPENAI_BASE_URL and OPENAI_MODEL.') // prints: Set OPENAI_BASE_URL and OPENAI_MODEL.
  process.exit()
}
const model = createOpenAICompatible({ name: 'web-app', baseURL, apiKey })(modelId)
const jobs = createJobRegistry()

async function openChat(user: string) {
  const agent = createAgent({ model, jobs, id: user, stream: true, approve: 'events' })
  agent.on('turn.ended', ({ reason, error }) => reason === 'failed' && console.error(user, error))
  return { agent, ui: await createAgentUI(agent.start()) }
}
type Chat = Awaited<ReturnType<typeof openChat>>

/** By the secret in each user's address, which stands in for your own sign-in. */
const chats = new Map<string, Chat>()

const entryPoints = [fileURLToPath(new URL('page.js', import.meta.url))]
const { outputFiles } = await build({ entryPoints, bundle: true, minify: true, write: false })
const html = `<!doctype html><meta charset="utf-8"><title>Agent</title>
<style>main { max-width: 45rem; margin: auto } p, pre { white-space: pre-wrap; overflow-wrap: anywhere }</style>
<main></main><script src="page.js"></script>`

async function serve(route: string, { agent, ui }: Chat, request: IncomingMessage, response: ServerResponse) {
  switch (route) {
    case 'POST chat':
      return pipeUIMessageStreamToResponse({ response, stream: ui.sendMessages(await json(request)) })
    case 'GET chat/main/stream': {
      const stream = ui.reconnectToStream()
      return stream ? pipeUIMessageStreamToResponse({ response, stream }) : response.writeHead(204).end()
    }
    case 'GET updates':
      return pipeUIMessageStreamToResponse({ response, stream: ui.updates() })
    case 'POST cancel':
      agent.send({ type: 'cancel' })
      return response.writeHead(204).end()
    case 'GET ':
      return response.writeHead(200, { 'content-type': 'text/html', 'x-frame-options': 'deny' }).end(html)
    case 'GET page.js':
      return response.writeHead(200, { 'content-type': 'text/javascript' }).end(outputFiles[0]!.text)
    default:
      return response.writeHead(404).end()
  }
}

const server = createServer((request, response) => {
  const refuse = (status: number, why: string) =>
    response.writeHead(status, { 'content-type': 'text/plain' }).end(why)
  const { host, origin = home, 'content-length': length } = request.headers
  const [, secret = '', ...path] = request.url!.split('/')
  const chat = chats.get(secret)
  // Any site that is open in the browser can send requests to loopback.
  if (`http://${host}` !== home || origin !== home)
    return refuse(403, 'Only its own page may use this server.')
  if (!chat) return refuse(404, 'Open the address that the server printed.')
  if (request.method === 'POST' && !(Number(length) <= 10_000_000)) return refuse(413, 'Send at most 10 MB.')
  return void serve(`${request.method} ${path.join('/')}`, chat, request, response).catch(
    (error: unknown) => {
      if (error instanceof JobError || error instanceof SyntaxError) return refuse(400, error.message)
      console.error(error)
      return response.destroy()
    },
  )
})
await once(server.listen(0, '127.0.0.1'), 'listening')
const home = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

for (const user of new Set(process.argv.length > 2 ? process.argv.slice(2) : ['you'])) {
  const secret = randomUUID()
  chats.set(secret, await openChat(user))
  console.log(`${user}: ${home}/${secret}/`)
}
