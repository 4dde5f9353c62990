import { expect, test, vi } from 'vitest'
import { setUp } from '../../support/core.js'
import { begin, refusal } from './support.js'

test('a wait that times out gives the live snapshot, cancels nothing and leaves the notice owed', async () => {
  const { jobs, clock } = setUp()
  const { id, cancels, settle } = begin(jobs)
  const waiting = jobs.wait(id, 10)
  clock.increment(10)
  await settle()
  expect((await waiting).status).toBe('running')
  expect([cancels, jobs.get(id).reported]).toEqual([[], false])
})

test('an abort rejects while the job is live, and leaves the notice owed', async () => {
  const { jobs } = setUp()
  const { id, cancels, settle } = begin(jobs)
  const abort = new AbortController()
  const wait = () => jobs.wait(id, 10, undefined, abort.signal).catch((error) => error)
  const pending = wait()
  abort.abort()
  const late = wait()
  await settle()
  expect([await pending, await late]).toEqual(Array(2).fill(refusal('wait-aborted', 'wait aborted')))
  expect([cancels, jobs.get(id).reported]).toEqual([[], false])
  expect((await wait()).status).toBe('completed')
})

test('an abort just after settlement does not take the ending from its waiter', async () => {
  const { jobs } = setUp()
  const { id, settle } = begin(jobs)
  const abort = new AbortController()
  const waiting = jobs.wait(id, 10, undefined, abort.signal)
  jobs.onJobsChanged(() => abort.abort())
  await settle()
  expect(await waiting).toMatchObject({ status: 'completed', reported: true })
})

test('a wait and a deadline may exceed 2^31 ms', async () => {
  // These fake timers overflow as the real ones do.
  vi.useFakeTimers()
  try {
    const { jobs } = setUp({ clock: undefined })
    const { id, cancels } = begin(jobs, undefined, { timeoutMs: 2 ** 33 })
    const released = vi.fn()
    void jobs.wait(id, 2 ** 33).then(released)
    await vi.advanceTimersByTimeAsync(2 ** 33 - 1)
    expect([released.mock.calls.length, cancels.length]).toEqual([0, 0])
    await vi.advanceTimersByTimeAsync(1)
    expect([released.mock.calls.length, cancels.length]).toEqual([1, 1])
  } finally {
    vi.useRealTimers()
  }
})
