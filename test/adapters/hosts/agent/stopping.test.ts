import { describe, expect, test } from 'vitest'
import { eventually, processesIn, runHost } from '../../../support/processes.js'
import { bash, call, never } from './model.js'
import { background, gate, startAgent, surroundings, toolOf } from './support.js'

const server = (name) => `trap 'sleep 0.1; touch ${name}-cleaned; exit' TERM; sleep 300 & touch ${name}; wait`

// Each of these waits until the agent has ended; only a stop leaves nothing to await.
const endings = {
  close: ({ close }) => close(),
  "the registry's disposal": ({ jobs, closed }) => Promise.all([jobs.dispose(), closed]),
  stop: ({ agent, cwd }) => (agent.stop(), eventually(() => processesIn(cwd)).toEqual([])),
}

describe.each(Object.entries(endings))('%s leaves no process, and costs no model request', (_, end) => {
  const subagent = (more) => call('subagent_spawn', { description: 'help', prompt: 'Child', ...more })

  test.each([
    ['idle', [background(server('a')), 'Started.'], 2],
    ['waiting for the model', [background(server('a')), never], 2],
    ['running a command', [[bash(server('a')), bash('touch later')]], 1],
    ['waiting for a job', [[background(server('a')), call('job_wait', { job_ids: ['bash-1'] })]], 1],
    ['waiting for a subagent', [subagent(), bash(server('a'))], 2],
    [
      'beside a subagent',
      ({ last }) => ({ Go: subagent({ run_in_background: true }), Child: bash(server('a')) })[last] ?? 'ok',
      3,
    ],
  ])('when the agent is %s', async (_, script, count) => {
    const started = await startAgent(script, { subagents: ['spawn'] })
    const { send, exists, requested, requests, cwd, jobs, passTime, log } = started
    send('Go')
    await requested(count)
    await eventually(() => exists('a')).toBe(true)
    await end(started)
    expect(processesIn(cwd)).toEqual([])
    expect([exists('a-cleaned'), exists('later')]).toEqual([true, false])
    await eventually(() => jobs.owners()).toEqual([])
    passTime()
    await Promise.all(requests.map(({ closed }) => closed))
    expect(requests).toHaveLength(count)
    expect(log.entries.at(-1).type).toBe('turn.ended')
  })

  test('when a person is being asked, whose later yes runs nothing', async () => {
    const [asked, answer] = [gate(), gate()]
    const approve = (call) => (asked.open(call), answer.opened)
    const started = await startAgent([bash('touch made')], { policy: {}, approve })
    started.send('Go')
    const { signal } = await asked.opened
    await end(started)
    expect(signal.aborted).toBe(true)
    answer.open(true)
    await started.jobs.dispose()
    expect([started.exists('made'), started.requests.length]).toEqual([false, 1])
  })
})

test.each(['stop()', "send({ type: 'close' })"])(
  'after %s nothing keeps the program alive',
  async (ending) => {
    const { baseURL, cwd, requests } = await surroundings([background('sleep 300')])
    const { ended } = runHost(`
    import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
    import { createJobRegistry } from 'xstate-jobs'
    import { createAgent } from 'xstate-jobs/agent'
    const model = createOpenAICompatible({ name: 'scripted', baseURL: '${baseURL}' })('scripted')
    const agent = createAgent({ model, jobs: createJobRegistry(), cwd: '${cwd}', approve: () => true })
    agent.on('turn.ended', () => agent.${ending})
    agent.start().send({ type: 'user.message', text: 'Go' })`)
    expect(await ended).toEqual({ exitCode: 0, signal: null, output: '' })
    expect(processesIn(cwd)).toEqual([])
    expect(requests.map(({ last }) => last)).toEqual(['Go', 'started background job bash-1'])
  },
)

test('a stop keeps the result of a call that had ended behind a slower one', async () => {
  const tools = {
    slow: toolOf(never, { effect: 'reads' }),
    quick: toolOf(() => 'found', { effect: 'reads' }),
  }
  const { agent, send, told, log } = await startAgent([[call('slow'), call('quick')]], { tools })
  send('Go')
  await eventually(() => told('call.ended')).toHaveLength(1)
  agent.stop()
  const results = log.entries.filter(({ type }) => type === 'result').map(({ output }) => output.value)
  expect(results).toEqual([expect.stringMatching(/^Interrupted/), 'found'])
})
