// Each test is a case that dsh-jobs-local gets wrong. vitest fails the run on an unhandled rejection.
import { expect, test } from 'vitest'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, handJob } from '../../../support/core.js'
import { load } from './loaded.js'

async function withAgent(config) {
  const harness = await load({ config })
  const { agent, dispose } = harness.addAgent('ann')
  return { ...harness, agent, dispose }
}

test('a start from inside run() counts against the limit', async () => {
  const { jobs, agent } = await withAgent({ maxConcurrentJobsPerOwner: 1 })
  const outer = createFakeJob({ owner: agent })
  const run = () => {
    expect(() => jobs.start(createFakeJob({ owner: agent }))).toThrow('limit reached')
    return outer.run()
  }
  jobs.start({ ...outer, run })
  expect(jobs.list(agent)).toHaveLength(1)
})

test.for([
  ['no done', undefined],
  ['an undefined outcome', Promise.resolve(undefined)],
  ['an unknown status', Promise.resolve({ status: 'finished' })],
])('a job with %s fails, frees its slot and is announced', async ([, done]) => {
  const { jobs, agent, logged } = await withAgent({ maxConcurrentJobsPerOwner: 1 })
  const id = jobs.start(handJob({ owner: agent, hooks: { done } }).job)
  await flush()
  expect(jobs.get(id, agent).status).toBe('failed')
  expect([agent.inbox.length, logged.length]).toEqual([1, 1])
  expect(jobs.start(createFakeJob({ owner: agent }))).toBe('bash-2')
})

test("each listener has its own snapshot, which shows an earlier listener's read", async () => {
  const { jobs, agent } = await withAgent()
  const seen = []
  jobs.onJobDone((snapshot) => void ((snapshot.label = 'changed'), jobs.read(snapshot.id, agent)))
  jobs.onJobDone((snapshot) => void seen.push(snapshot))
  const fake = createFakeJob({ owner: agent, label: 'work' })
  jobs.start(fake)
  await fake.settle()
  expect(seen).toMatchObject([{ label: 'work', reported: true }])
})

test.for([
  ['an agent', ({ dispose }) => dispose()],
  ['the plugin', ({ unload }) => unload('jobs')],
])('no job starts during the teardown of %s', async ([, tearDown]) => {
  const harness = await withAgent()
  const { jobs, agent } = harness
  jobs.attachController('test')
  const first = createFakeJob({ owner: agent, ignoresCancel: true })
  const late = createFakeJob({ owner: agent })
  jobs.start(first)
  const gone = tearDown(harness)
  await flush()
  try {
    expect(() => jobs.start(late)).toThrow(/disposed/)
  } finally {
    await first.settle()
  }
  await gone
  expect(late.started).toBe(false)
})

test('a cancel or a change listener that rejects costs a warning', async () => {
  const { jobs, agent, logged } = await withAgent()
  const work = handJob({ owner: agent, hooks: { cancel: () => Promise.reject(new Error('bad cancel')) } })
  const id = jobs.start(work.job)
  // oxlint-disable-next-line typescript/no-misused-promises -- the misuse is the subject
  const undo = jobs.onJobsChanged(() => Promise.reject(new Error('bad listener')))
  jobs.kill(id, agent)
  undo()
  await work.settle()
  expect(logged).toEqual([expect.stringContaining('bad cancel'), expect.stringContaining('bad listener')])
})

test('a thrown value that cannot be printed is contained like any other', async () => {
  const { jobs, agent, logged } = await withAgent()
  const work = handJob({ owner: agent })
  const id = jobs.start(work.job)
  jobs.onJobsChanged(() => {
    throw Object.create(null)
  })
  await work.fail(Object.create(null))
  expect(jobs.get(id, agent).status).toBe('failed')
  expect([agent.inbox.length, logged.length]).toEqual([1, 2])
})

test('a job whose done settles inside cancel stays killed', async () => {
  const { jobs, agent } = await withAgent()
  let settle
  // oxlint-disable-next-line unicorn/no-thenable -- only a thenable can settle synchronously
  const done = { then: (onDone) => void (settle = onDone) }
  const id = jobs.start(
    handJob({ owner: agent, hooks: { done, cancel: () => settle({ status: 'killed' }) } }).job,
  )
  await flush()
  jobs.kill(id, agent)
  await flush()
  expect(jobs.get(id, agent).status).toBe('killed')
})

test("a finished record lets go of the producer's closure", async () => {
  const { jobs, agent } = await withAgent()
  let held
  const id = jobs.start({
    kind: 'bash',
    label: 'work',
    owner: agent,
    run() {
      const unread = ['result']
      held = new WeakRef(unread)
      const readOutput = () => unread.splice(0).join('')
      return { done: Promise.resolve({ status: 'completed' }), cancel() {}, readOutput }
    },
  })
  await flush()
  globalThis.gc()
  expect(held.deref()).toBeUndefined()
  expect(jobs.read(id, agent).text).toBe('result')
})

test('a job that ignores its cancel holds up teardown only for stopTimeoutMs', async () => {
  const { jobs, agent, dispose, logged } = await withAgent({ stopTimeoutMs: 20 })
  jobs.start(createFakeJob({ owner: agent, ignoresCancel: true }))
  await dispose()
  expect(jobs.list(agent)).toEqual([])
  expect(logged).toEqual([expect.stringContaining('work may be orphaned')])
})
