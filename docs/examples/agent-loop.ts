import { generateText, stepCountIs, type ModelMessage } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { assign, createActor, fromPromise, setup, waitFor } from 'xstate'
import { fromJobTools, toolsOf, type JobToolsEvent } from 'xstate-jobs/tools'

const model = scriptedModel()

const turn = fromPromise<ModelMessage[], ModelMessage[]>(async ({ input: messages, system, signal }) => {
  const { tools, guidance } = toolsOf(system.get('tools'))
  const { text, response } = await generateText({
    model,
    tools,
    system: guidance,
    messages,
    stopWhen: stepCountIs(20),
    abortSignal: signal,
  })
  console.log(text)
  return response.messages
})

const loop = setup({
  types: {
    context: {} as { messages: ModelMessage[] },
    events: {} as JobToolsEvent | { type: 'user.message'; text: string },
    children: {} as { tools: 'tools' },
  },
  actors: { tools: fromJobTools(), turn },
  actions: {
    hear: assign({
      messages: ({ context, event }) => [...context.messages, { role: 'user' as const, content: event.text }],
    }),
  },
}).createMachine({
  context: { messages: [] },
  invoke: { id: 'tools', systemId: 'tools', src: 'tools' },
  initial: 'idle',
  states: {
    idle: {
      on: {
        'user.message': { target: 'thinking', actions: 'hear' },
        'jobs.finished': { target: 'thinking', actions: 'hear' },
      },
    },
    thinking: {
      invoke: {
        src: 'turn',
        input: ({ context }) => context.messages,
        onDone: {
          target: 'idle',
          actions: assign({ messages: ({ context, event }) => [...context.messages, ...event.output] }),
        },
        onError: { target: 'idle', actions: ({ event }) => console.error(event.error) },
      },
    },
  },
})

const actor = createActor(loop).start()
actor.send({ type: 'user.message', text: 'Build it, and tell me how it went.' })
// prints: The build has started.
// prints: I was told: background job bash-1 (bash: echo built) finished [status: completed, exit code: 0]

await waitFor(actor, (state) => state.matches('idle') && state.context.messages.length === 6)
console.log(actor.getSnapshot().children.tools?.getSnapshot().context.live.length) // prints: 0
actor.stop()

/** Stands in for a real model. It starts a build, ends its turn, and repeats what it is told next. */
function scriptedModel() {
  const input = JSON.stringify({ command: 'echo built', run_in_background: true })
  return new MockLanguageModelV3({
    doGenerate({ prompt }) {
      const last = prompt.at(-1)!
      const heard =
        last.role === 'user' && last.content[0]?.type === 'text' ? last.content[0].text : undefined
      const isAsked = heard?.startsWith('Build')
      const text = heard ? `I was told: ${heard.split('\n')[0]}` : 'The build has started.'
      return Promise.resolve({
        content: [
          isAsked
            ? { type: 'tool-call', toolCallId: 'build', toolName: 'bash', input }
            : { type: 'text', text },
        ],
        finishReason: { unified: isAsked ? 'tool-calls' : 'stop', raw: undefined },
        usage: {
          inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 0, text: 0, reasoning: 0 },
        },
        warnings: [],
      })
    },
  })
}
