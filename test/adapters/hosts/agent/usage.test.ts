import { expect, test } from 'vitest'
import { eventually } from '../../../support/processes.js'
import { everyWay, startOn } from './endpoints/index.js'
import { call } from './model.js'
import { startAgent } from './support.js'

const usage = { prompt_tokens: 100, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 40 } }
const costly = (reply) => ({ ...(typeof reply === 'string' ? { text: reply } : reply), usage })
const times = (count) => ({
  inputTokens: 100 * count,
  outputTokens: 10 * count,
  cachedInputTokens: 40 * count,
  cacheWriteTokens: 0,
})
const delegate = call('subagent_spawn', { description: 'help', prompt: 'Child' })

test('each step has its usage, and the total has children, grandchildren and earlier runs, but not a fork', async () => {
  const first = await startAgent([delegate, delegate, 'A', 'B', 'C'].map(costly), { subagents: ['spawn'] })
  await first.say('One')
  expect(first.told('step.ended')).toMatchObject([
    { usage: times(1), total: times(4) },
    { usage: times(1), total: times(5) },
  ])
  expect(first.log.entries.find(({ type }) => type === 'reply').usage).toEqual(times(1))
  await first.close()
  const { say, told, log } = await startAgent([costly('D')], { log: first.log })
  await say('Two')
  expect([told('step.ended')[0].total, log.usage, log.fork().usage]).toEqual([times(6), times(6), times(0)])
})

test('a summary is counted', async () => {
  const { say, log, requests } = await startAgent(() => costly('ok'), {
    contextTokens: 2000,
    preset: [],
    policy: {},
  })
  for (let turn = 0; turn < 3; turn++) await say('word '.repeat(600))
  expect([requests.length > 3, log.usage]).toEqual([true, times(requests.length)])
})

test('the budget ends a turn with its calls answered, and every later one until it is raised', async () => {
  let budget = 200
  const { say, requests } = await startAgent([call('job_list'), call('job_list')].map(costly), {
    tokenBudget: () => budget,
  })
  expect([await say('One'), await say('Two')]).toMatchObject([{ reason: 'budget' }, { reason: 'budget' }])
  expect(requests).toHaveLength(2)
  budget = 1000
  expect(await say('Three')).toMatchObject({ reason: 'answered' })
  expect(requests[2].messages.slice(-2).map(({ content }) => content)).toEqual(['Two', 'Three'])
})

test('the budget pauses a goal, and a resume opens no round', async () => {
  const { agent, told, requests, isIdle } = await startAgent(() => costly('ok'), { tokenBudget: 200 })
  agent.send({ type: 'goal.set', objective: 'Ship' })
  await eventually(() => told('goal.changed').at(-1)).toMatchObject({
    status: 'paused',
    round: 2,
    note: 'The token budget is spent.',
  })
  agent.send({ type: 'goal.resume' })
  expect([told('goal.changed').at(-1).status, isIdle(), requests.length]).toEqual(['paused', true, 2])
})

test("a child spends its parent's budget, and stops with it", async () => {
  const script = ({ last }) => costly(last === 'Go' ? delegate : call('job_list'))
  const { say, requests, told } = await startAgent(script, { subagents: ['spawn'], tokenBudget: 300 })
  expect(await say('Go')).toMatchObject({ reason: 'budget' })
  expect([requests.length, told('call.ended')[0].result.value]).toEqual([
    3,
    expect.stringMatching(/failed.*budget/),
  ])
})

test('the budget holds with a provider that counts nothing', async () => {
  const { say, log } = await startAgent(() => call('job_list'), { tokenBudget: 3000 })
  expect([(await say('Go')).reason, log.usage.estimated]).toEqual(['budget', true])
})

const png = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex')

test.each(everyWay)(
  '%s (stream: %s) gives usage and reasoning, takes an image, and is told why a call was denied',
  async (api, stream) => {
    const reply = [{ reasoning: 'Hmm.' }, call('bash', { command: 'touch made' })]
    const { agent, told, turnEnded, requests, exists } = await startOn(api, [reply], {
      stream,
      policy: {},
      approve: 'events',
    })
    agent.on('approval.requested', ({ id }) =>
      agent.send({ type: 'approval.answer', id, approved: false, reason: 'Not today.' }),
    )
    agent.send({ type: 'user.message', text: 'Look', images: [png] })
    await turnEnded(1)
    expect(requests[0].raw).toMatch(new RegExp(`image/png.{0,20}${png.toString('base64')}`))
    expect([requests[1].raw.includes('The user said: Not today.'), exists('made')]).toEqual([true, false])
    expect(
      told('reasoning')
        .map(({ text }) => text)
        .join(''),
    ).toBe(api === 'chat' ? '' : 'Hmm.')
    expect(told('step.ended')).toMatchObject(Array(2).fill({ usage: { inputTokens: 1, outputTokens: 1 } }))
  },
)
