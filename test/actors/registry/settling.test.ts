import { expect, test, vi } from 'vitest'
import { setUp } from '../../support/core.js'
import { begin, throwing, unprintable } from './support.js'

test.each(['completed', 'killed', 'failed'])(
  'a stopping job may end %s, and its snapshot says how and when',
  async (status) => {
    const { jobs, owner, clock } = setUp()
    clock.increment(5)
    const { id, settle } = begin(jobs, owner, { outputLimitBytes: 99 })
    jobs.interrupt(id, owner)
    clock.increment(7)
    await settle({ status, detail: 'why', data: [1] })
    expect(jobs.get(id, owner)).toStrictEqual({
      id,
      kind: 'bash',
      label: 'hand-driven',
      status,
      ownerSession: 'alice',
      outputLimitBytes: 99,
      detail: 'why',
      data: [1],
      startedAt: 5,
      finishedAt: 12,
      reported: false,
    })
  },
)

test('the first outcome wins, and a later one changes and announces nothing', async () => {
  const { jobs, clock } = setUp()
  const { id, settle } = begin(jobs)
  const done = vi.fn()
  jobs.onJobDone(done)
  jobs.kill(id)
  clock.increment(30_000)
  const first = jobs.read(id)
  await settle({ status: 'completed', output: 'late', data: 1 })
  expect(jobs.read(id)).toEqual(first)
  expect(done).toHaveBeenCalledOnce()
})

test.each(['paused', 'running', undefined])(
  'an outcome with the status %s fails the job at once, and the detail lists the valid ones',
  async (status) => {
    const { jobs } = setUp()
    const { id, settle } = begin(jobs)
    await settle({ status })
    expect(jobs.get(id)).toMatchObject({
      status: 'failed',
      detail: expect.stringContaining("'completed', 'killed' or 'failed'"),
    })
  },
)

const cyclic = {}
cyclic.self = cyclic

test.each([
  ['rejects', () => Promise.reject(new Error('boom'))],
  ['rejects with an unprintable value', () => Promise.reject(unprintable)],
  ['gives undefined', async () => undefined],
  ['gives an unknown status', async () => ({ status: 'paused' })],
  ['gives a live status', async () => ({ status: 'running' })],
  ['gives data that is not JSON', async () => ({ status: 'completed', data: cyclic })],
])('a done that %s settles failed, with one warning', async (_, done) => {
  const { jobs, warnings } = setUp()
  const { id } = begin(jobs, undefined, { hooks: { done: done() } })
  expect((await jobs.wait(id, 1)).status).toBe('failed')
  expect(warnings).toEqual([expect.stringContaining(id)])
})

test('the record, the slot and the waiters are dealt with before onJobsChanged, and onJobDone comes last', async () => {
  const { jobs, owner } = setUp({ maxConcurrentJobsPerOwner: 1 })
  const { id, settle } = begin(jobs, owner)
  const order = []
  const abort = new AbortController()
  const waiting = jobs.wait(id, 1, owner, abort.signal)
  jobs.onJobDone(() => order.push('done'))
  const undo = jobs.onJobsChanged(() => {
    undo()
    order.push(jobs.get(id, owner).status, begin(jobs, owner).id)
    // This would reject a waiter that had not been released yet.
    abort.abort()
  })
  await settle()
  expect(order).toEqual(['completed', 'bash-2', 'done'])
  expect((await waiting).status).toBe('completed')
})

test.each(['onJobDone', 'onJobsChanged'])(
  'an %s listener that throws or rejects costs only a warning',
  async (method) => {
    const { jobs, warnings } = setUp()
    const { settle } = begin(jobs)
    const last = vi.fn()
    for (const value of [new Error('boom'), unprintable, undefined]) {
      jobs[method](throwing(value))
      jobs[method](() => Promise.reject(value))
    }
    jobs[method](last)
    await settle()
    expect(warnings).toEqual(Array(6).fill(expect.stringContaining(method)))
    expect(last).toHaveBeenCalledOnce()
  },
)

test('onJobsChanged names the owner at registration, stopping, settlement and removal', async () => {
  const { jobs, owner } = setUp()
  const seen = []
  jobs.onJobsChanged((...args) =>
    seen.push([args, jobs.list(owner).map((job) => [job.status, job.reported])]),
  )
  const { id, settle } = begin(jobs, owner)
  jobs.interrupt(id, owner)
  await settle({ status: 'killed' })
  await owner.dispose()
  const lists = [[['running', false]], [['stopping', false]], [['killed', false]], []]
  expect(seen).toEqual(lists.map((list) => [[owner], list]))
})

test.each([
  ['kill', true, true],
  ['wait', true, true],
  ['read', false, true],
  ['acknowledge', false, true],
  ['interrupt', false, false],
  ['get', false, false],
  ['list', false, false],
])('%s reports a live job: %s; a finished one: %s', async (method, whileLive, afterwards) => {
  const { jobs } = setUp()
  const call = (id) => (method === 'wait' ? jobs.wait(id, 1) : jobs[method](id))
  const [early, late] = [begin(jobs), begin(jobs)]
  call(early.id)
  await Promise.all([early.settle(), late.settle()])
  call(late.id)
  expect(jobs.list().map((job) => job.reported)).toEqual([whileLive, afterwards])
})

test('onChange tells each step of each job, and a throw costs only a warning', async () => {
  const { jobs, owner, warnings } = setUp()
  const seen = []
  jobs.onChange(throwing(new Error('boom')))
  jobs.onChange((change) => seen.push([change.type, change.snapshot.status, change.owner]), owner)
  const { id, settle } = begin(jobs, owner)
  begin(jobs)
  jobs.kill(id, owner)
  await settle({ status: 'killed' })
  await owner.dispose()
  const steps = { started: 'running', stopping: 'stopping', ended: 'killed', removed: 'killed' }
  expect(seen).toEqual(Object.entries(steps).map((step) => [...step, owner]))
  expect(warnings).toEqual(Array(5).fill('an onChange listener threw: boom'))
})
