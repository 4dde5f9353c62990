import { MockLanguageModelV3 } from 'ai/test'
import { createActor, enqueueActions, sendTo, setup, toPromise } from 'xstate'
import { createJobRegistry } from 'xstate-jobs'
import { fromAgent, type LogStore, type SessionEntry } from 'xstate-jobs/agent'

const model = scriptedModel('bash', { command: 'echo deployed' })
const jobs = createJobRegistry()

const rows = new Map<string, SessionEntry[]>()
const store: LogStore = {
  read: (id) => rows.get(id) ?? [],
  append: (id, entries) => rows.set(id, [...(rows.get(id) ?? []), ...entries]),
}

const conversation = fromAgent<{ user: string }>(({ input }) => ({
  model,
  jobs,
  log: { id: input.user, store },
  approve: 'events',
  tokenBudget: 500_000,
}))

const server = setup({
  types: { events: {} as { type: 'join'; user: string } | { type: 'turn.ended'; from: string } },
  actors: { conversation },
}).createMachine({
  on: {
    join: {
      actions: enqueueActions(({ enqueue, event: { user } }) => {
        enqueue.spawnChild('conversation', { id: user, input: { user } })
      }),
    },
    'turn.ended': { actions: sendTo(({ event }) => event.from, { type: 'close' }) },
  },
})

const app = createActor(server).start()
for (const user of ['alice', 'bob']) {
  app.send({ type: 'join', user })
  const agent = app.getSnapshot().children[user]!
  agent.on('approval.requested', ({ id }) => {
    agent.send({ type: 'approval.answer', id, approved: false, reason: 'Not on a Friday.' })
  })
  agent.send({ type: 'user.message', text: 'Deploy.' })
  await toPromise(agent)
}
console.log([...rows].map(([id, entries]) => `${id}: ${entries.length}`).join(', ')) // prints: alice: 8, bob: 8

/** Stands in for a real model: it makes one call, and then answers. */
function scriptedModel(toolName: string, input: object) {
  return new MockLanguageModelV3({
    doGenerate({ prompt }) {
      const called = prompt.some(({ role }) => role === 'tool')
      return Promise.resolve({
        content: called
          ? [{ type: 'text', text: 'Done.' }]
          : [{ type: 'tool-call', toolCallId: '1', toolName, input: JSON.stringify(input) }],
        finishReason: { unified: called ? 'stop' : 'tool-calls', raw: undefined },
        usage: {
          inputTokens: { total: 100, noCache: 100, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 10, text: 10, reasoning: 0 },
        },
        warnings: [],
      })
    },
  })
}
