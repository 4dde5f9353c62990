import { expect, test, vi } from 'vitest'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, setUp } from '../../support/core.js'
import { host } from './store-support.js'
import { refusal, throwing } from './support.js'

test('a view is the list, and only what has changed is new', async () => {
  const { jobs, owner } = setUp()
  const { getSnapshot } = jobs.view(owner)
  const [one, other] = [createFakeJob({ owner }), createFakeJob({ owner })]
  for (const job of [one, other]) jobs.start(job)
  const before = getSnapshot()
  one.write('output is no change')
  jobs.start(createFakeJob({ owner: jobs.createOwner('bob') }))
  expect(getSnapshot()).toBe(before)
  await other.exit(1)
  expect(getSnapshot()).toEqual(jobs.list(owner))
  expect(getSnapshot().map((job, index) => job === before[index])).toEqual([true, false])
})

test('a subscriber hears of every change to its list, and of no other', async () => {
  const { jobs, owner } = setUp()
  const told = []
  jobs
    .view(owner)
    .subscribe((list) => told.push(list.map(({ status, reported }) => `${status} ${reported}`).join()))
  const fake = createFakeJob({ owner })
  const id = jobs.start(fake)
  expect(told).toHaveLength(1)
  jobs.start(createFakeJob({ owner: jobs.createOwner('bob') }))
  await fake.settle()
  jobs.acknowledge(id, owner)
  await flush()
  await owner.dispose()
  expect(told).toEqual(['running false', 'completed false', 'completed true', ''])
})

test("it hears when its handle is replaced, and loses its predecessor's jobs", async () => {
  const { jobs, owner } = setUp()
  jobs.start(createFakeJob({ owner }))
  const next = vi.fn()
  jobs.view(jobs.createOwner('alice')).subscribe({ next })
  jobs.createOwner('alice')
  await flush()
  expect(next.mock.calls).toEqual([[[]]])
})

test('it has the jobs that a store brought back', async () => {
  const first = host()
  const fake = createFakeJob({ owner: first.owner })
  first.jobs.start(fake)
  await fake.exit(0)
  const { jobs, owner } = await first.restart()
  expect(jobs.view(owner).getSnapshot()).toMatchObject([{ data: { exitCode: 0 } }])
})

test('unsubscribing works both ways, a throw is a warning, and a bad listener is refused', () => {
  const { jobs, warnings } = setUp()
  const [{ subscribe }, listener] = [jobs.view(), vi.fn()]
  subscribe(listener)()
  subscribe(listener).unsubscribe()
  subscribe(throwing(new Error('boom')))
  jobs.start(createFakeJob())
  expect([listener.mock.calls, warnings]).toEqual([[], ["a view's listener threw: boom"]])
  expect(() => subscribe(undefined)).toThrow(refusal('invalid-argument', 'listener'))
})
