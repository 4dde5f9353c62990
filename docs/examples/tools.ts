import { generateText, stepCountIs } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { createJobRegistry } from 'xstate-jobs'
import { createJobTools } from 'xstate-jobs/tools'

const model = scriptedModel([
  ['bash', { command: 'echo READY; sleep 60', run_in_background: true }],
  ['job_wait', { job_ids: ['bash-1'], pattern: 'READY' }],
])

const jobs = createJobRegistry()
const owner = jobs.createOwner('conversation-1')
const { tools, guidance } = createJobTools({ jobs, owner })

const { steps } = await generateText({
  model,
  tools,
  system: guidance,
  prompt: 'Start the server and tell me when it is ready.',
  stopWhen: stepCountIs(20),
})
for (const result of steps.flatMap((step) => step.staticToolResults))
  console.log(result.output.text.split('\n')[0])
// prints: started background job bash-1
// prints: matched in bash-1: READY

const answer = await tools.bash.execute({ command: 'exit 3' })
if (answer.jobId === undefined) console.log(answer.detail) // prints: exit code: 3

await owner.dispose()

/** Stands in for a real model: one tool call a step, and then an answer. */
function scriptedModel(calls: [string, object][]) {
  return new MockLanguageModelV3({
    doGenerate() {
      const [toolName, input] = calls.shift() ?? []
      return Promise.resolve({
        content: toolName
          ? [{ type: 'tool-call', toolCallId: toolName, toolName, input: JSON.stringify(input) }]
          : [{ type: 'text', text: 'It is ready.' }],
        finishReason: { unified: toolName ? 'tool-calls' : 'stop', raw: undefined },
        usage: {
          inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 0, text: 0, reasoning: 0 },
        },
        warnings: [],
      })
    },
  })
}
