import { expect, test } from 'vitest'
import { createDelegationTools } from 'xstate-jobs/tools'
import { eventually } from '../../../support/processes.js'
import { scriptedProvider } from '../../producers/workflow/support.js'
import { setUpTools } from './support.js'

function setUp(options = {}) {
  const provider = scriptedProvider()
  return { provider, ...setUpTools({ workflow: { provider }, ...options }) }
}

const reporting = (status) => scriptedProvider(() => JSON.stringify({ status, summary: 'some' }))

test('each tool is offered only when it is asked for', () => {
  const provider = scriptedProvider()
  const names = (options) =>
    Object.keys(setUpTools(options).tools).filter((name) => !/^job_|^bash$/.test(name))
  expect([{}, { workflow: { provider } }, { ralph: { provider } }].map(names)).toEqual([
    [],
    ['workflow'],
    ['ralph'],
  ])
})

test('a workflow in the foreground answers with its progress and result, and leaves no job', async () => {
  const { call, jobs, owner } = setUp()
  expect(
    await call('workflow', { script: 'return [await agent(args.say)]', args: { say: 'hi' } }),
  ).toMatchObject({
    data: ['hi'],
    text: 'agent 1 started: hi\nagent 1 completed: hi\nresult: ["hi"]\n[status: completed]',
  })
  expect(jobs.list(owner)).toEqual([])
})

test.for([
  ['{"a": 1}', { a: 1 }],
  ['[draft] notes', '[draft] notes'],
  [null, {}],
])('args given as %j reach the script as %j', async ([args, data]) => {
  expect((await setUp().call('workflow', { script: 'return args', args })).data).toEqual(data)
})

test('a workflow in the background is a job with a notice', async () => {
  const { say, ended, notices } = setUp()
  const input = { script: 'return 7', description: 'count', run_in_background: true }
  expect(await say('workflow', input)).toBe('started background workflow job workflow-1')
  await ended('workflow-1')
  expect(notices.take().text).toMatch(/^background job workflow-1 \(workflow: count\) finished[^]*result: 7/)
})

test.for([false, true])(
  'a syntax error rejects and leaves no job (background: %s)',
  async (run_in_background) => {
    const { say, jobs, owner } = setUp()
    await expect(say('workflow', { script: 'return (', run_in_background })).rejects.toThrow(/does not parse/)
    expect(jobs.list(owner)).toEqual([])
  },
)

test('a long answer keeps within the limit, and keeps the result', async () => {
  const text = await setUp({ outputLimitBytes: 600 }).say('workflow', {
    script: 'for (let i = 0; i < 2000; i++) log(i); return 7',
  })
  expect(text).toMatch(/result: 7\n\(more: job_output/)
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(600)
})

test('an aborted call rejects once the children are gone', async () => {
  const { call, provider } = setUp()
  const controller = new AbortController()
  const answer = call('workflow', { script: `return agent('hang')` }, controller.signal)
  await eventually(() => provider.live.size).toBe(1)
  controller.abort(new Error('never mind'))
  await expect(answer).rejects.toThrow('never mind')
  expect(provider.live.size).toBe(0)
})

test('both tools work without a registry, and a failure is an answer', async () => {
  const provider = reporting('blocked')
  const { workflow, ralph } = createDelegationTools({ workflow: { provider }, ralph: { provider } })
  expect((await workflow.execute({ script: 'throw 1' })).text).toContain(
    '[status: failed, the script threw: 1]',
  )
  expect((await ralph.execute({ objective: 'go' })).text).toContain('[status: failed, blocked in round 1]')
})

test("the model may ask Ralph for fewer rounds than the host's cap, and never for more", async () => {
  const { call } = setUpTools({ ralph: { provider: reporting('continue'), maxRounds: 3 } })
  expect((await call('ralph', { objective: 'go' })).data.rounds).toBe(3)
  expect((await call('ralph', { objective: 'go', max_rounds: '2' })).data.rounds).toBe(2)
  await expect(call('ralph', { objective: 'go', max_rounds: 4 })).rejects.toThrow(/max_rounds.*3/)
})

test("the check is the host's, and the model cannot replace it", async () => {
  const { call } = setUpTools({ ralph: { provider: reporting('complete'), maxRounds: 1, check: 'false' } })
  expect((await call('ralph', { objective: 'go' })).data.status).toBe('round-limit')
  await expect(call('ralph', { objective: 'go', check: 'true' })).rejects.toThrow(/check/)
})

test("a host's bad option is refused when the tools are created", () => {
  const provider = scriptedProvider()
  expect(() => createDelegationTools({ workflow: { provider, maxAgents: 0 } })).toThrow(/invalid maxAgents/)
  expect(() => createDelegationTools({ ralph: { provider, maxRounds: 0 } })).toThrow(/invalid maxRounds/)
})
