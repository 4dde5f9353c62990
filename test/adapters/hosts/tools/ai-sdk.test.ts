import { generateText, stepCountIs } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { expect, test } from 'vitest'
import { gate, setUpTools } from './support.js'

/** Makes one call a step, and then says "done". */
function scripted(calls) {
  let step = 0
  return new MockLanguageModelV3({
    async doGenerate() {
      const [toolName, input] = calls[step++] ?? []
      const call = { type: 'tool-call', toolCallId: `call-${step}`, toolName, input: JSON.stringify(input) }
      return {
        content: [toolName ? call : { type: 'text', text: 'done' }],
        finishReason: { unified: toolName ? 'tool-calls' : 'stop' },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      }
    },
  })
}

test('the AI SDK runs the tools as they are, and shows the model their text and their errors', async () => {
  const { tools } = setUpTools()
  const model = scripted([
    ['bash', { command: `echo READY; ${gate}`, run_in_background: 'true', workdir: null }],
    ['job_wait', { job_ids: 'bash-1', pattern: 'READY' }],
    ['job_output', { job_id: 'bash-7' }],
    ['job_output', { job_id: 'bash-1', tail: 'some' }],
    ['job_kill', { job_id: 'bash-1' }],
  ])
  const { text, steps } = await generateText({ model, tools, prompt: 'go', stopWhen: stepCountIs(9) })
  const results = model.doGenerateCalls.at(-1).prompt.filter(({ role }) => role === 'tool')
  expect(results.map(({ content }) => content[0].output)).toEqual([
    { type: 'text', value: 'started background job bash-1' },
    {
      type: 'text',
      value: expect.stringMatching(/^matched in bash-1: READY\n(.*\n)?bash-1 \[status: running\]$/),
    },
    { type: 'error-text', value: expect.stringContaining('unknown job bash-7; call job_list') },
    { type: 'error-text', value: expect.stringContaining('expected number') },
    { type: 'text', value: 'requested cancellation of job bash-1 [status: killed, stopped on request]' },
  ])
  expect(steps[0].toolResults[0].output.jobId).toBe('bash-1')
  expect(text).toBe('done')
})

test('each JSON Schema names the documented arguments, and the AI SDK sends the same ones', async () => {
  const { tools } = setUpTools()
  const model = scripted([])
  await generateText({ model, tools, prompt: 'go' })
  const signature = ({ type, properties, required = [], additionalProperties }) => {
    expect([type, additionalProperties]).toEqual(['object', false])
    return Object.keys(properties)
      .map((name) => (required.includes(name) ? name : `${name}?`))
      .join(' ')
  }
  const expected = {
    bash: 'command description? name? ready? workdir? timeout_ms? run_in_background? env? tty? stdin? persist? notify_on? raw?',
    job_output: 'job_id wait? pattern? timeout_ms? tail? offset? filter? context? raw? screen?',
    job_list: '',
    job_kill: 'job_id reason? timeout_ms?',
    job_restart: 'job_id',
    job_wait: 'job_ids? mode? pattern? offset? port? timeout_ms?',
    job_input: 'job_id text? keys? close? wait? pattern? timeout_ms?',
  }
  const ours = Object.entries(tools).map(([name, { jsonSchema }]) => [name, signature(jsonSchema)])
  const sent = model.doGenerateCalls[0].tools.map(({ name, inputSchema }) => [name, signature(inputSchema)])
  expect(Object.fromEntries(ours)).toMatchObject(expected)
  expect(sent).toEqual(ours)
})
