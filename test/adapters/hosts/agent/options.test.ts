import { describe, expect, test } from 'vitest'
import { createAgent, fromAgent, spawnProvider } from 'xstate-jobs/agent'
import { surroundings, toolOf } from './support.js'

const tool = toolOf(() => 'ok')

test('fromAgent refuses an inspector, which only a root actor can take', async () => {
  const { options } = await surroundings([])
  expect(() => fromAgent({ ...options, inspect() {} })).toThrow('invalid option inspect')
})

describe.each([createAgent, fromAgent, spawnProvider].map((make) => [make.name, make]))('%s', (_, make) => {
  test.each([
    [{ model: 'a-name' }, 'invalid model'],
    [{ model: undefined }, 'invalid model'],
    [{ jobs: undefined }, 'invalid jobs'],
    [{ jobs: {} }, 'invalid jobs'],
    [{ id: '' }, 'owner id'],
    [{ system: ['Be brief.'] }, 'invalid system'],
    [{ maxSteps: 0 }, 'invalid maxSteps'],
    [{ maxParallelCalls: 1.5 }, 'invalid maxParallelCalls'],
    [{ contextTokens: NaN }, 'invalid contextTokens'],
    [{ maxRounds: -1 }, 'invalid maxRounds'],
    [{ maxWakes: -1 }, 'invalid maxWakes'],
    [{ foregroundMs: 0 }, 'invalid foregroundMs'],
    [{ delivery: 'loud' }, 'invalid delivery'],
    [{ policy: 'deny' }, 'invalid policy'],
    [{ policy: ['bash'] }, 'invalid policy'],
    [{ policy: { bash: true } }, 'invalid policy for bash'],
    [{ policies: { bash: 'deny' } }, 'unknown option: policies'],
    [{ guard: () => false }, 'unknown option: guard'],
    [{ policy: { Bash: 'deny' } }, 'unknown tool in the policy: Bash'],
    [{ tools: { 'a.b': tool, a_b: tool } }, 'has a tool named a_b'],
    [{ approve: true }, 'invalid approve'],
    [{ guards: () => false }, 'invalid guards'],
    [{ tools: [tool] }, 'invalid tools'],
    [{ tools: Promise.resolve({ tool }) }, 'await it'],
    [{ tools: { weather: { description: 'Rain?' } } }, 'invalid tool weather'],
    [{ tools: { deploy: { ...tool, effect: 'run' } } }, 'invalid effect of deploy'],
    [{ tools: { bash: tool } }, 'has a tool named bash'],
    [{ tools: { goal_report: tool } }, 'has a tool named goal_report'],
    [{ subagents: 'spawn' }, 'invalid subagents'],
    [{ subagents: ['clone'] }, 'one of spawn, fork, got clone'],
    [{ subagents: ['fork', 'fork'] }, 'two providers'],
    [{ workflow: {} }, 'invalid provider'],
    [{ check: '' }, 'command'],
    [{ plugins: [{ name: 'p' }] }, 'invalid plugins.setup'],
    [{ skills: './skills' }, 'invalid skills'],
    [{ tokenBudget: -1 }, 'invalid tokenBudget'],
    [{ log: { id: 'a', store: {} } }, 'invalid log'],
    [{ log: '' }, 'invalid log'],
    [{ log: { entries: [] } }, 'invalid log'],
  ])('refuses bad options at once, naming the cause (%#): %j', async (bad, why) => {
    const { options, jobs } = await surroundings([])
    expect(() => make({ ...options, ...bad })).toThrow(
      expect.objectContaining({ name: 'JobError', message: expect.stringContaining(why) }),
    )
    expect(jobs.owners()).toEqual([])
  })
})
