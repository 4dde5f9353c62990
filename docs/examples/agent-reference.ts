import { MockLanguageModelV3 } from 'ai/test'
import { toPromise } from 'xstate'
import { createJobRegistry } from 'xstate-jobs'
import { agentTool, createAgent, createAgentUI, openSessionLog } from 'xstate-jobs/agent'
import { requestAfter, spawnProvider, toUIMessages } from 'xstate-jobs/agent'
import { shellJob } from 'xstate-jobs/shell'
import * as z from 'zod'

// Stands in for a real model.
const model = new MockLanguageModelV3({
  doGenerate: {
    content: [{ type: 'text', text: 'Hello.' }],
    finishReason: { unified: 'stop', raw: undefined },
    usage: {
      inputTokens: { total: 100, noCache: 100, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: 10, text: 10, reasoning: 0 },
    },
    warnings: [],
  },
})

const build = agentTool({
  description: 'Starts a build.',
  inputSchema: z.object({}),
  effect: 'runs',
  execute: (_input, { jobs, owner }) => ({ jobId: jobs.start(shellJob({ command: 'make', owner })) }),
})

const jobs = createJobRegistry()
const agent = createAgent({ model, jobs, tools: { build }, log: 'chat.jsonl' }).start()

const ui = await createAgentUI(agent)
console.log(ui.messages().length) // prints: 0

agent.on('turn.ended', () => agent.send({ type: 'close' }))
agent.send({ type: 'user.message', text: 'Hi.' })
await toPromise(agent)

const log = openSessionLog('chat.jsonl')
console.log(log.usage.inputTokens) // prints: 100

const firstReply = log.entries.findIndex(({ type }) => type === 'reply')
const { messages } = requestAfter(log.entries.slice(0, firstReply))
console.log(messages.length) // prints: 1

const roles = toUIMessages(log.entries).map(({ role }) => role)
console.log(roles.join(' ')) // prints: user assistant

const provider = spawnProvider({ model, jobs, policy: { bash: 'allow' } })
console.log(provider.name) // prints: spawn
