import { expect, test } from 'vitest'
import { createVirtualClock } from 'xstate-jobs/testing'
import { flush, setUp } from '../../support/core.js'
import { begin, refusal } from './support.js'

function stage() {
  const clock = createVirtualClock()
  return { ...setUp({ clock, stopTimeoutMs: 500 }), clock }
}

function otherWork(owner) {
  const settlers = {}
  owner.awaitOnDispose(new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject })))
  return settlers
}

const stateOf = (promise) => Promise.race([promise.then(() => 'done'), flush().then(() => 'pending')])

test('startedAt and the deadline count from when adopted work began', async () => {
  const { jobs, owner, clock } = stage()
  await clock.advance(1000)
  const { id, cancels } = begin(jobs, owner, { elapsedMs: 300, timeoutMs: 400 })
  expect(jobs.get(id, owner).startedAt).toBe(700)
  await clock.advance(99)
  expect(cancels).toEqual([])
  await clock.advance(1)
  expect(cancels).toEqual(['timed out after 400 ms'])
})

test('work adopted past its deadline is interrupted as soon as start has returned', async () => {
  const { jobs, owner, clock } = stage()
  const { id, cancels } = begin(jobs, owner, { elapsedMs: 900, timeoutMs: 400 })
  expect(cancels).toEqual([])
  await clock.advance(0)
  expect(jobs.get(id, owner)).toMatchObject({ status: 'stopping', reported: false })
})

test.for([-1, 1.5, NaN, Infinity, '5'])('elapsedMs of %s is refused', (elapsedMs) => {
  const { jobs, owner } = stage()
  expect(() => begin(jobs, owner, { elapsedMs })).toThrow(refusal('invalid-job', 'elapsedMs'))
})

test.for([
  ['owner', 'resolve'],
  ['owner', 'reject'],
  ['jobs', 'resolve'],
])('%s.dispose() waits for all other work to %s', async ([what, ending]) => {
  const { clock, warnings, ...targets } = stage()
  const [first, second] = [otherWork(targets.owner), otherWork(targets.owner)]
  const disposal = targets[what].dispose()
  expect(targets.owner.signal.aborted).toBe(true)
  first[ending]()
  expect(await stateOf(disposal)).toBe('pending')
  second[ending]()
  expect([await stateOf(disposal), clock.pendingTimers, warnings]).toEqual(['done', 0, []])
})

test('disposal still waits for jobs once the other work has ended', async () => {
  const { jobs, owner } = stage()
  const [work, job] = [otherWork(owner), begin(jobs, owner)]
  const disposal = owner.dispose()
  work.resolve()
  expect(await stateOf(disposal)).toBe('pending')
  await job.settle({ status: 'killed' })
  expect(await stateOf(disposal)).toBe('done')
})

test('disposal gives up on other work after stopTimeoutMs, with a warning', async () => {
  const { owner, clock, warnings } = stage()
  otherWork(owner)
  const disposal = owner.dispose()
  await clock.advance(499)
  expect(await stateOf(disposal)).toBe('pending')
  await clock.advance(1)
  expect([await stateOf(disposal), warnings]).toEqual(['done', [expect.stringContaining('may be orphaned')]])
})

test('disposal waits neither for work that has ended nor for work given after it began', async () => {
  const { owner, clock } = stage()
  otherWork(owner).resolve()
  await flush()
  const disposal = owner.dispose()
  otherWork(owner)
  expect([clock.pendingTimers, await stateOf(disposal)]).toEqual([0, 'done'])
})
