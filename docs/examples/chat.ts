import { once } from 'node:events'
import { createInterface } from 'node:readline/promises'
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { createActor, sendTo, setup, waitFor } from 'xstate'
import { fromRegistry } from 'xstate-jobs'
import { fromAgent, type Plugin, type ToolCall } from 'xstate-jobs/agent'
import { startInspector } from 'xstate-jobs/inspector'

const { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: apiKey = '', OPENAI_MODEL: modelId } = process.env
if (!baseURL || !modelId) {
  console.log('Set OPENAI_BASE_URL and OPENAI_MODEL.') // prints: Set OPENAI_BASE_URL and OPENAI_MODEL.
  process.exit()
}
const model = createOpenAICompatible({ name: 'chat', baseURL, apiKey, includeUsage: true })(modelId)
const inspector = process.argv.includes('--inspect') ? await startInspector() : undefined
const terminal = createInterface({ input: process.stdin, output: process.stdout })
const inputEnded = new AbortController()

async function approve({ name, input, signal }: ToolCall) {
  const question = `\nAllow ${name} ${JSON.stringify(input)}? [y/N] `
  const answer = terminal.question(question, { signal: AbortSignal.any([signal, inputEnded.signal]) })
  return /^\s*y(es)?\s*$/i.test(await answer.catch(() => 'no'))
}

const meter: Plugin = {
  name: 'meter',
  setup(add, { log }) {
    add.on('turn.ended', () => console.log(`\n[${log.usage.inputTokens} in, ${log.usage.outputTokens} out]`))
  },
}

const app = setup({
  types: { children: {} as { jobs: 'registry'; agent: 'agent' } },
  actors: {
    registry: fromRegistry(),
    agent: fromAgent({
      model,
      jobs: ({ system }) => system.get('jobs'),
      approve,
      stream: true,
      plugins: [meter],
    }),
  },
}).createMachine({
  id: 'chat',
  invoke: [
    { id: 'jobs', systemId: 'jobs', src: 'registry', onDone: '.over' },
    { id: 'agent', src: 'agent', onDone: { actions: sendTo('jobs', { type: 'close' }) } },
  ],
  initial: 'chatting',
  states: { chatting: {}, over: { type: 'final' } },
})

const chat = createActor(app, inspector && { inspect: inspector.inspect }).start()
const agent = chat.getSnapshot().children.agent!
agent.on('text', ({ text }) => process.stdout.write(text))
agent.on('retry', ({ error }) => console.log(`\n[trying again] ${error.message}`))
agent.on('turn.ended', ({ reason, error }) => {
  console.log(reason === 'answered' ? '' : `\n[${reason}]`, error instanceof Error ? error.message : '')
  if (!inputEnded.signal.aborted) terminal.prompt()
})

terminal.on('line', (text) => (text.trim() ? agent.send({ type: 'user.message', text }) : terminal.prompt()))
terminal.on('SIGINT', () => agent.send({ type: 'cancel' }))
console.log('Ctrl-C cancels a turn. Ctrl-D ends the chat and stops its jobs.')
terminal.prompt()

await once(terminal, 'close')
inputEnded.abort()
await waitFor(agent, (state) => state.matches({ open: { turn: 'idle' } }))
agent.send({ type: 'close' })
