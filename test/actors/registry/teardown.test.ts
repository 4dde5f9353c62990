import { expect, test, vi } from 'vitest'
import { flush, setUp } from '../../support/core.js'
import { begin, refusal, throwing, unprintable } from './support.js'

test('disposing of an owner reports all its jobs, then cancels, awaits and drops them', async () => {
  const { jobs, owner } = setUp()
  await begin(jobs, owner).settle()
  let atCancel
  const cancel = () =>
    void (atCancel = [owner.signal.aborted, ...jobs.list(owner).map((job) => job.reported)])
  const [first, second] = [begin(jobs, owner, { hooks: { cancel } }), begin(jobs, owner)]
  const bystander = begin(jobs)
  const disposed = vi.fn()
  expect(owner.signal.aborted).toBe(false)
  void owner.dispose().then(disposed)
  expect(atCancel).toEqual([true, true, true, true, false])
  await first.settle()
  expect(disposed).not.toHaveBeenCalled()
  expect(jobs.get(second.id, owner).status).toBe('stopping')
  await second.settle()
  await owner.dispose()
  expect(disposed).toHaveBeenCalledOnce()
  expect(() => jobs.get(first.id, owner)).toThrow(refusal('unknown-job'))
  expect([jobs.owners(), second.cancels, bystander.cancels]).toEqual([[], ['owner disposed'], []])
})

test.each([
  ['owner', 'stale-owner'],
  ['jobs', 'closed'],
])('no job can start during the teardown of the %s', (target, code) => {
  const world = setUp()
  const cancel = vi.fn(() => begin(world.jobs, world.owner))
  begin(world.jobs, world.owner, { hooks: { cancel } })
  void world[target].dispose()
  expect(cancel.mock.results).toEqual([{ type: 'throw', value: refusal(code) }])
})

test('teardown ends although one cancel throws and another never settles', async () => {
  const { jobs, owner, clock, warnings } = setUp()
  const { id } = begin(jobs, owner, { hooks: { cancel: throwing(unprintable) } })
  begin(jobs, owner)
  const disposal = owner.dispose()
  expect(jobs.get(id, owner).status).toBe('failed')
  clock.increment(30_000)
  await disposal
  expect(warnings).toEqual(Array(2).fill(expect.stringContaining('work may be orphaned')))
})

test('disposing of the registry ends every job and releases waiters, but tells no onJobDone', async () => {
  const { jobs, owner } = setUp()
  const started = [owner, undefined, jobs.createOwner('bob')].map((starter) => begin(jobs, starter))
  const done = vi.fn()
  jobs.onJobDone(done)
  const waiting = jobs.wait('bash-2', 10)
  const disposal = jobs.dispose()
  expect(started.map(({ cancels }) => cancels)).toEqual(Array(3).fill(['registry disposed']))
  for (const { settle } of started) await settle({ status: 'killed' })
  await disposal
  expect((await waiting).status).toBe('killed')
  expect([done.mock.calls, jobs.list(), jobs.owners()]).toEqual([[], [], []])
  expect(() => jobs.createOwner('carol')).toThrow(refusal('closed'))
})

test('a listener that disposes of the registry silences the listeners after it', async () => {
  const { jobs } = setUp()
  const later = vi.fn()
  jobs.onJobDone(() => jobs.dispose())
  jobs.onJobDone(later)
  await begin(jobs).settle()
  expect(later).not.toHaveBeenCalled()
})

test.each(['owner', 'jobs'])('await using awaits the work of the %s', async (target) => {
  const world = setUp()
  const order = []
  {
    await using _held = world[target]
    const cancel = () => void setImmediate(() => (order.push('ended'), void settle()))
    const { settle } = begin(world.jobs, world.owner, { hooks: { cancel } })
  }
  order.push('left')
  expect(order).toEqual(['ended', 'left'])
})

test.each(['settles', 'is killed', 'is torn down'])(
  'no timer or abort listener is left once a job %s',
  async (how) => {
    const timers = new Set()
    const clock = {
      setTimeout: (callback) => (timers.add(callback), callback),
      clearTimeout: (timer) => timers.delete(timer),
    }
    const { jobs } = setUp({ clock })
    const { signal } = new AbortController()
    const { getEventListeners } = await import('node:events')
    const { id, settle } = begin(jobs, undefined, { timeoutMs: 99 })
    void jobs.wait(id, 50, undefined, signal)
    const held = () => [timers.size, getEventListeners(signal, 'abort').length]
    expect(held()).toEqual([2, 1])
    if (how === 'is killed') jobs.kill(id)
    if (how === 'is torn down') void jobs.dispose()
    await settle()
    expect(held()).toEqual([0, 0])
  },
)

test.each(['completed', 'abandoned'])(
  "the record of a job that was %s keeps neither its actor nor its producer's closures",
  async (how) => {
    const refs = []
    const { jobs, clock } = setUp({
      inspect: ({ type, actorRef }) =>
        type === '@xstate.actor' && actorRef.id === 'bash-1' && refs.push(new WeakRef(actorRef)),
    })
    const launch = () => {
      const resource = { text: '' }
      refs.push(new WeakRef(resource))
      const done = how === 'completed' ? Promise.resolve({ status: 'completed' }) : new Promise(() => {})
      const hooks = { done, cancel: () => (resource.text = ''), readOutput: () => resource.text }
      return jobs.start({ kind: 'bash', label: 'x', timeoutMs: 5, run: () => hooks })
    }
    const id = launch()
    await flush()
    clock.increment(5)
    clock.increment(30_000)
    await flush()
    gc()
    expect(refs.map((ref) => ref.deref() === undefined)).toEqual([true, true])
    expect(jobs.get(id).finishedAt).toBeDefined()
  },
)
