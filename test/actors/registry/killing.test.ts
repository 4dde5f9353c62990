import { expect, test, vi } from 'vitest'
import { flush, setUp } from '../../support/core.js'
import { begin, throwing, unprintable } from './support.js'

test('each kill cancels and announces, until the job has finished', async () => {
  const { jobs, owner } = setUp()
  const { id, cancels, settle } = begin(jobs, owner)
  const changed = vi.fn()
  jobs.onJobsChanged(changed)
  expect([jobs.kill(id, owner, 'a'), jobs.kill(id, owner, 'b')]).toEqual(['requested', 'requested'])
  expect(changed).toHaveBeenCalledTimes(2)
  await settle({ status: 'killed' })
  expect(jobs.kill(id, owner, 'c')).toBe('already-finished')
  expect(cancels).toEqual(['a', 'b'])
})

test('a cancel that throws gives the killer the error and changes nothing', () => {
  const { jobs, clock } = setUp()
  const { id } = begin(jobs, undefined, { hooks: { cancel: throwing(new Error('stuck')) } })
  const before = jobs.get(id)
  expect(() => jobs.kill(id)).toThrow('stuck')
  clock.increment(60_000)
  expect(jobs.get(id)).toEqual(before)
})

test('a cancel that rejects costs a warning', async () => {
  const { jobs, warnings } = setUp()
  jobs.kill(begin(jobs, undefined, { hooks: { cancel: () => Promise.reject(new Error('late')) } }).id)
  await flush()
  expect(warnings).toEqual(['job bash-1: cancel rejected: late'])
})

test('a done that settles inside cancel never goes back to stopping', async () => {
  const { jobs } = setUp()
  let settle
  // oxlint-disable-next-line unicorn/no-thenable -- only a thenable can call back synchronously
  const done = { then: (resolve) => (settle = resolve) }
  const { id } = begin(jobs, undefined, { hooks: { done, cancel: () => settle({ status: 'killed' }) } })
  await flush()
  const seen = []
  jobs.onJobsChanged(() => seen.push(jobs.get(id).status))
  jobs.kill(id)
  await flush()
  expect(seen).toEqual(['stopping', 'killed'])
})

test('a cancel may call the registry, even to kill its own job', () => {
  const { jobs } = setUp()
  const answers = []
  const cancel = () => void answers.push(jobs.get('bash-1').status, begin(jobs).id, jobs.kill('bash-1'))
  jobs.kill(begin(jobs, undefined, { hooks: { cancel } }).id)
  expect(answers).toEqual(['running', 'bash-2', 'requested'])
})

test('a job past its timeoutMs is interrupted, its detail says so, and its notice is owed', async () => {
  const { jobs, clock } = setUp()
  const { id, cancels, settle } = begin(jobs, undefined, { timeoutMs: 50 })
  clock.increment(49)
  expect(cancels).toEqual([])
  clock.increment(1)
  expect(cancels).toEqual(['timed out after 50 ms'])
  await settle({ status: 'killed', detail: 'SIGTERM' })
  expect(jobs.get(id)).toMatchObject({ detail: 'timed out after 50 ms; SIGTERM', reported: false })
})

test('a job whose cancel throws at its deadline fails', () => {
  const { jobs, clock } = setUp()
  const { id } = begin(jobs, undefined, { timeoutMs: 50, hooks: { cancel: throwing(unprintable) } })
  clock.increment(50)
  expect(jobs.get(id)).toMatchObject({
    status: 'failed',
    detail: expect.stringContaining('timed out after 50 ms'),
  })
})

test.each([
  [30_000, {}, {}],
  [100, { stopTimeoutMs: 100 }, {}],
  [900, { stopTimeoutMs: 100 }, { stopTimeoutMs: 900 }],
])('a job still stopping %i ms after its first kill fails as orphaned', (bound, options, declaration) => {
  const { jobs, clock, warnings } = setUp(options)
  const { id } = begin(jobs, undefined, declaration)
  jobs.kill(id)
  clock.increment(bound - 1)
  expect(jobs.kill(id)).toBe('requested')
  clock.increment(1)
  const orphaned = expect.stringContaining('work may be orphaned')
  expect(jobs.get(id)).toMatchObject({ status: 'failed', detail: orphaned })
  expect(warnings).toEqual([orphaned])
})
