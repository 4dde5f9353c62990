import fc from 'fast-check'
import { expect, test } from 'vitest'
import { workflowJob } from 'xstate-jobs/workflow'
import { propertySettings, propertyTimeoutMs } from '../../../../model-tests/settings.js'
import { eventually, expectToDie } from '../../../support/processes.js'
import { byPrompt, ownProcess, runScript, scriptedProvider, startScript } from './support.js'

test('a cancel aborts the children, starts no waiting one, and lets the script tidy up', async () => {
  const script = `try { await pipeline([1, 2, 3], () => agent('hang')) } catch (error) { log(error.message) }
    return 'done'`
  const run = startScript(script, { maxConcurrentAgents: 2, graceMs: 600_000 })
  await run.started(2)
  run.jobs.kill(run.id)
  const { status, output } = await run.ended()
  expect(run.provider.children.map(({ signal }) => signal.aborted)).toEqual([true, true])
  expect(status).toBe('killed')
  expect(output).toContain('log: the workflow was cancelled')
  expect(output.match(/agent \d \w+/g).sort((a, b) => a.localeCompare(b))).toEqual([
    'agent 1 killed',
    'agent 1 started',
    'agent 2 killed',
    'agent 2 started',
  ])
})

test('a cancel does not wait for a script that has yet to begin', async () => {
  const run = startScript(`log('begun'); for (;;) await null`, { graceMs: 600_000 })
  run.jobs.kill(run.id)
  expect(await run.ended()).toMatchObject({ status: 'killed', events: [] })
})

test.for([
  ['is cancelled', `await agent('hang')`, 'killed'],
  ['returns', `agent('hang'); return 1`, 'completed'],
  ['throws', `agent('hang'); throw 1`, 'failed'],
])('when the script %s, the job settles only once its children are gone', async ([, script, status]) => {
  let release
  const provider = scriptedProvider(byPrompt, () => new Promise((resolve) => (release = resolve)))
  const run = startScript(`log(${ownProcess}.pid); ${script}`, { provider })
  await run.started(1)
  if (status === 'killed') run.jobs.kill(run.id)
  await expectToDie([Number(run.events[0].message)])
  await eventually(() => release).toBeDefined()
  expect((await run.jobs.wait(run.id, 100)).finishedAt).toBeUndefined()
  release()
  expect((await run.ended()).status).toBe(status)
})

test('agents that were not awaited are counted in the detail', async () => {
  const { detail } = await runScript(`agent('hang'); return 1`)
  expect(detail).toBe('agents cancelled because they were not awaited: 1')
})

test.for([false, true])(
  'a child that cannot be disposed of fails the job (cancelled: %s)',
  async (cancels) => {
    const provider = scriptedProvider(byPrompt, () => Promise.reject(new Error('pid 7 survived')))
    const run = startScript(`return agent('hang')`, { provider })
    await run.started(1)
    if (cancels) run.jobs.kill(run.id)
    else provider.children[0].answer('a')
    expect(await run.ended()).toMatchObject({
      status: 'failed',
      detail: expect.stringMatching(/agent 1: .*pid 7 survived/),
    })
  },
)

test.for([
  ['speaks of a failed clean-up', () => Promise.reject(new Error('clean-up failed: said the model'))],
  ['answers nothing', () => ' '],
  ['passes its deadline', () => new Promise(() => {})],
])('a child that %s gives null, and the run goes on', async ([, answer]) => {
  const provider = Object.assign(scriptedProvider(answer), { timeoutMs: 50 })
  expect(await runScript(`return [await agent('a')]`, { provider })).toMatchObject({
    status: 'completed',
    data: [null],
  })
})

test('an observer gets plain data and nothing else, and cannot affect the run', async () => {
  const calls = []
  function onEvent(...given) {
    calls.push([this, ...structuredClone(given)])
    Object.assign(given[0], { label: 'changed', agent: 9 })
    if (calls.length % 2) throw new Error('thrown')
    return calls.length === 2 ? Promise.reject(new Error('rejected')) : new Promise(() => {})
  }
  const { data, output } = await runScript(`phase('p'); log('m'); return agent('a')`, { onEvent })
  expect(calls).toEqual([
    [undefined, { type: 'phase', title: 'p' }],
    [undefined, { type: 'log', message: 'm' }],
    [undefined, { type: 'agent.started', agent: 1, label: 'a' }],
    [undefined, { type: 'agent.ended', agent: 1, label: 'a', status: 'completed' }],
  ])
  expect(data).toBe('a')
  expect(output).not.toContain('changed')
})

test('every start is paired with one end, however the run ends', { timeout: propertyTimeoutMs }, async () => {
  const call = fc.constantFrom(
    `await agent('a')`,
    `await agent('fail')`,
    `agent('hang')`,
    `agent('1', { schema: { type: 'number' } })`,
    `await agent('a', { schema: { type: 'number' } })`,
    `await pipeline(['a', 'fail', 'b'], (text) => agent(text))`,
  )
  const ending = fc.constantFrom('return 1', 'throw 1', 'agent()', 'for (;;);')
  const cancelAt = fc.integer({ min: 1, max: 12 })
  const calls = fc.array(call, { minLength: 1, maxLength: 5 })

  const property = fc.asyncProperty(calls, ending, cancelAt, async (calls, ending, cancelAt) => {
    const provider = scriptedProvider(byPrompt, () => new Promise((resolve) => setImmediate(resolve)))
    const events = []
    const onEvent = (event) => (events.push(event) === cancelAt || event.type === 'phase') && hooks.cancel()
    const script = [...calls, ending.startsWith('for') ? `phase('loop'); ${ending}` : ending].join('\n')
    const hooks = workflowJob({ script, provider, onEvent, graceMs: 20, maxConcurrentAgents: 5 }).run()
    await hooks.done

    const numbers = new Set(events.flatMap(({ agent }) => agent ?? []))
    expect(numbers.size).toBe(provider.children.length)
    expect(numbers.size).toBeGreaterThan(0)
    for (const number of numbers) {
      const types = events.filter(({ agent }) => agent === number).map(({ type }) => type)
      expect(types).toEqual(['agent.started', 'agent.ended'])
    }
    expect(provider.live.size).toBe(0)
  })
  await fc.assert(property, propertySettings(25))
})

test('its agents are its own jobs, which the host can list and stop one by one', async () => {
  const script = `return await parallel(Array.from({ length: 12 }, (_, n) => () => agent('hang', { label: 'n' + n })))`
  const { jobs, id, started, ended, provider } = startScript(script, { maxConcurrentAgents: 12 })
  await started(12)
  const [owner] = jobs.owners()
  const agents = jobs.list(owner).filter(({ parentId }) => parentId === id)
  expect(agents.map(({ kind, label }) => `${kind} ${label}`)).toEqual(
    provider.children.map((_, n) => `subagent n${n}`),
  )
  jobs.kill(agents[0].id, owner)
  for (const child of provider.children.slice(1)) child.answer('a\rb')
  expect((await ended()).data).toEqual([null, ...Array(11).fill('a\rb')])
  expect(jobs.owners()).toEqual([])
})
