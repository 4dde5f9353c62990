import { expect, test } from 'vitest'
import { requestAfter } from 'xstate-jobs/agent'
import { eventually } from '../../../support/processes.js'
import { bash, call } from './model.js'
import { background, runtimeEvent, startAgent, toolOf } from './support.js'

const byEvents = { policy: {}, approve: 'events' }

test('call.ended tells a denial from a throw, and a job has its events', async () => {
  const tools = { broken: toolOf(() => Promise.reject(new Error('it broke'))) }
  const guards = [({ name }) => name !== 'job_list']
  const { say, told, jobsEnded } = await startAgent(
    [[call('job_list'), call('broken'), bash('true'), background('true')]],
    { tools, guards },
  )
  await say('Go')
  await jobsEnded(1)
  expect(told('call.ended').map(({ ok, denied, jobId }) => [ok, denied, jobId])).toEqual([
    [false, true, undefined],
    [false, false, undefined],
    [true, false, undefined],
    [true, false, 'bash-1'],
  ])
  expect(told('call.ended')[1].result).toEqual({ type: 'error-text', value: 'it broke' })
  expect([...told('job.started'), ...told('job.ended')].map(({ job }) => `${job.id} ${job.status}`)).toEqual([
    'bash-1 running',
    'bash-1 completed',
  ])
})

test("a child's question comes as an event and in the snapshot, and the child is told the reason for a yes", async () => {
  const script = [call('subagent_spawn', { description: 'help', prompt: 'Child' }), bash('touch made')]
  const { agent, say, told, exists, requests } = await startAgent(script, {
    ...byEvents,
    subagents: ['spawn'],
    id: 'a',
  })
  const turn = say('Go')
  await eventually(() => told('approval.requested')).toMatchObject([
    { name: 'bash', callId: 'call_2', agentId: expect.stringMatching(/^a\/spawn/) },
  ])
  const { id } = agent.getSnapshot().context.question
  agent.send({ type: 'approval.answer', id, approved: true, reason: 'Only this once.' })
  await turn
  expect([exists('made'), told('approval.ended')]).toEqual([
    true,
    [{ type: 'approval.ended', id, approved: true }],
  ])
  expect(requests[2].last).toBe(
    `${runtimeEvent}The user approved your call of bash, and said: Only this once.`,
  )
})

test('an answer to a withdrawn question approves nothing, and only true is a yes', async () => {
  const { agent, say, told, exists } = await startAgent([bash('touch made'), bash('touch made')], byEvents)
  const asked = async (count) => (
    await eventually(() => told('approval.requested')).toHaveLength(count),
    told('approval.requested').at(-1).id
  )
  const first = say('One')
  const withdrawn = await asked(1)
  agent.send({ type: 'cancel' })
  await first
  const second = say('Two')
  const id = await asked(2)
  agent.send({ type: 'approval.answer', id: withdrawn, approved: true })
  agent.send({ type: 'approval.answer', id, approved: 'no' })
  await second
  expect([exists('made'), told('refused').length, told('approval.ended').length]).toEqual([false, 1, 2])
})

const jpeg = Buffer.from('ffd8ffe000104a464946', 'hex')
const base64 = jpeg.toString('base64')

test('an image may be bytes, base64 or a data: URL, needs no text, and is there after a restart', async () => {
  const first = await startAgent([])
  const images = [
    jpeg,
    new Uint8Array(jpeg).buffer,
    base64,
    `data:image/png;base64,${base64}`,
    { data: jpeg },
  ]
  first.agent.send({ type: 'user.message', text: '', images })
  await first.turnEnded(1)
  await first.close()
  const { say, requests } = await startAgent([], { log: first.log })
  await say('And?')
  expect(requests[0].messages[0].content).toEqual(
    Array(5).fill({ type: 'image_url', image_url: { url: `data:image/jpeg;base64,${base64}` } }),
  )
})

test.each([[['./cat.png']], [['https://example.com/cat.png']], [[Buffer.from('text')]], [[null]], [jpeg]])(
  'images %j are refused, and open no turn',
  async (images) => {
    const { agent, news, log } = await startAgent([])
    agent.send({ type: 'user.message', text: 'Look', images })
    expect([news, log.entries]).toEqual([
      [{ type: 'refused', message: expect.stringMatching(/^invalid image/) }],
      [],
    ])
  },
)

test('an image that the provider refuses gives way to a note, which the log holds', async () => {
  const { agent, turnEnded, requests, log } = await startAgent([{ status: 400, message: 'no image input' }])
  agent.send({ type: 'user.message', text: 'Look', images: [jpeg] })
  expect(await turnEnded(1)).toMatchObject({ reason: 'answered' })
  expect(requests[1].last).toBe(
    'Look\n[image/jpeg, left out because the provider refused it: no image input]',
  )
  expect(requestAfter(log.entries).messages[0].content).toBe(requests[1].last)
})

test('a turn says whether a message, a job or a goal opened it', async () => {
  const { agent, say, told, touch, jobsEnded, passTime, turnEnded } = await startAgent(
    [background('until [ -e go ]; do sleep 0.02; done')],
    { maxRounds: 1 },
  )
  await say('Go')
  touch('go')
  await jobsEnded(1)
  passTime()
  await turnEnded(2)
  agent.send({ type: 'goal.set', objective: 'Ship' })
  await turnEnded(3)
  expect(told('turn.started').map(({ cause }) => cause)).toEqual(['message', 'wake', 'goal'])
})
