import { MockLanguageModelV3 } from 'ai/test'
import { toPromise } from 'xstate'
import { createJobRegistry } from 'xstate-jobs'
import { createAgent, defaultPreset, type Plugin } from 'xstate-jobs/agent'
import { shellJob } from 'xstate-jobs/shell'
import * as z from 'zod'

const model = scriptedModel('serve', { port: 8080 })

const docsServer: Plugin = {
  name: 'docs-server',
  setup(add, { jobs, owner }) {
    add.prompt('Serve the docs when you are asked for a preview.')
    add.tool('serve', {
      description: 'Starts the docs server.',
      inputSchema: z.object({ port: z.int() }),
      execute: ({ port }) => ({ jobId: jobs.start(shellJob({ command: `sleep 60 # ${port}`, owner })) }),
    })
    add.guard(({ name }) => (name === 'job_kill' ? 'The server stays up.' : undefined))
  },
}

const agent = createAgent({ model, jobs: createJobRegistry(), plugins: [docsServer] })
agent.on('job.started', ({ job }) => console.log(job.id)) // prints: bash-1
agent.on('turn.ended', () => agent.send({ type: 'plugin.remove', name: 'docs-server' }))
agent.on('job.ended', ({ job }) => console.log(job.status)) // prints: killed
agent.on('plugin.changed', () => agent.send({ type: 'close' }))

agent.start().send({ type: 'user.message', text: 'Show me the docs.' })
await toPromise(agent)

const preset = defaultPreset.filter(({ name }) => name !== 'goals')
console.log(preset.map(({ name }) => name).join(' ')) // prints: jobs delegation skills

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
