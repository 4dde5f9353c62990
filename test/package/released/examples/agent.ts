import { MockLanguageModelV3 } from 'ai/test'
import { toPromise } from 'xstate'
import { createJobRegistry } from 'xstate-jobs'
import { createAgent, openSessionLog } from 'xstate-jobs/agent'

const model = scriptedModel('echo built', 'The build passed.')

const agent = createAgent({
  model, // any AI SDK model object
  jobs: createJobRegistry(),
  approve: ({ name }) => name === 'bash', // a real host asks a person
  log: 'session.jsonl',
})
agent.on('call.ended', ({ name, ok }) => console.log(name, ok)) // prints: bash true
agent.on('text', ({ text }) => console.log(text)) // prints: The build passed.
agent.on('turn.ended', () => agent.send({ type: 'close' }))

agent.start().send({ type: 'user.message', text: 'Build it.' })
await toPromise(agent)

const { entries } = openSessionLog('session.jsonl')
console.log(entries.map(({ type }) => type).join(' ')) // prints: input step reply result step reply turn.ended

/** Stands in for a real model: it runs one command, and then answers. */
function scriptedModel(command: string, text: string) {
  return new MockLanguageModelV3({
    doGenerate({ prompt }) {
      const ran = prompt.some(({ role }) => role === 'tool')
      return Promise.resolve({
        content: ran
          ? [{ type: 'text', text }]
          : [{ type: 'tool-call', toolCallId: '1', toolName: 'bash', input: JSON.stringify({ command }) }],
        finishReason: { unified: ran ? 'stop' : 'tool-calls', raw: undefined },
        usage: {
          inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 0, text: 0, reasoning: 0 },
        },
        warnings: [],
      })
    },
  })
}
