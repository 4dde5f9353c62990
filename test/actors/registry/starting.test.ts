import { expect, test, vi } from 'vitest'
import { JobError } from 'xstate-jobs'
import { flush, handJob, setUp } from '../../support/core.js'
import { begin, refusal, throwing, unprintable } from './support.js'

test('preflight checks the registry, the controller, the declaration, the owner and the slot, in that order', () => {
  const { jobs, owner, detach } = setUp({ maxConcurrentJobsPerOwner: 1 })
  const run = vi.fn()
  const attempt = (label) => () => jobs.start({ kind: 'bash', label, owner, run })
  begin(jobs, owner)
  expect(attempt('x')).toThrow(
    refusal('limit-reached', 'background job limit reached for this owner (limit: 1)'),
  )
  jobs.createOwner('alice')
  expect(attempt('x')).toThrow(refusal('stale-owner', 'createOwner()'))
  expect(attempt('')).toThrow(refusal('invalid-job', 'invalid job label'))
  detach()
  expect(attempt('')).toThrow(refusal('no-controller', 'no job controller serves this agent'))
  void jobs.dispose()
  expect(attempt('')).toThrow(refusal('closed', 'disposed'))
  expect(run).not.toHaveBeenCalled()
})

test('a refusal uses no id and queues nothing', async () => {
  const { jobs, owner } = setUp({ maxConcurrentJobsPerOwner: 1 })
  const first = begin(jobs, owner)
  expect(() => begin(jobs, owner)).toThrow(JobError)
  await first.settle()
  expect(jobs.list(owner)).toHaveLength(1)
  expect(begin(jobs, owner).id).toBe('bash-2')
})

test('a stopping job holds its slot until it settles', async () => {
  const { jobs, owner } = setUp({ maxConcurrentJobsPerOwner: 1 })
  const { id, settle } = begin(jobs, owner)
  jobs.kill(id, owner)
  expect(() => begin(jobs, owner)).toThrow(refusal('limit-reached'))
  await settle({ status: 'killed' })
  expect(begin(jobs, owner).id).toBe('bash-2')
})

test('each exact handle has ten slots, and unowned jobs share ten', () => {
  const { jobs, owner } = setUp()
  for (const next of [() => owner, () => jobs.createOwner('alice'), () => undefined]) {
    const holder = next()
    for (let n = 0; n < 10; n++) begin(jobs, holder)
    expect(() => begin(jobs, holder)).toThrow(refusal('limit-reached', '(limit: 10)'))
  }
})

test('a run that starts jobs cannot pass the limit, and takes its id after theirs', () => {
  const { jobs, owner } = setUp({ maxConcurrentJobsPerOwner: 2 })
  const run = vi.fn(() => {
    expect(begin(jobs, owner).id).toBe('bash-1')
    expect(() => begin(jobs, owner)).toThrow(refusal('limit-reached'))
    return handJob().job.run()
  })
  expect(begin(jobs, owner, { run }).id).toBe('bash-2')
  expect(run).toHaveBeenCalledOnce()
})

test('a run that throws gives its caller the error, and leaves no record, slot, id or announcement', () => {
  const { jobs, owner } = setUp({ maxConcurrentJobsPerOwner: 1 })
  const changed = vi.fn()
  jobs.onJobsChanged(changed)
  expect(() => begin(jobs, owner, { run: throwing(new Error('no shell')) })).toThrow('no shell')
  expect(jobs.list(owner)).toEqual([])
  expect(changed).not.toHaveBeenCalled()
  expect(begin(jobs, owner).id).toBe('bash-1')
})

test.each([
  ['nothing', () => undefined],
  ['no done', () => ({ cancel() {} })],
  ['no cancel', () => ({ done: new Promise(() => {}) })],
  ['a promise that rejects', () => Promise.reject(new Error('late'))],
  ['a log that is no log', () => ({ ...handJob().job.run(), log: 'text' })],
  ['a getter that throws', () => Object.defineProperty({}, 'cancel', { get: throwing(unprintable) })],
])('a run that returns %s gives a failed job and frees its slot', async (_, run) => {
  const { jobs, owner, warnings } = setUp({ maxConcurrentJobsPerOwner: 1 })
  const { id } = begin(jobs, owner, { run })
  await flush()
  expect(jobs.get(id, owner).status).toBe('failed')
  expect(warnings).toEqual([expect.stringContaining('malformed hooks')])
  expect(begin(jobs, owner).id).toBe('bash-2')
})

test.each(['owner', 'jobs'])(
  'a job is cancelled and awaited if its run disposes of the %s',
  async (target) => {
    const world = setUp()
    const hand = handJob()
    const disposed = vi.fn()
    const run = () => (void world[target].dispose().then(disposed), hand.job.run())
    const { id } = begin(world.jobs, world.owner, { run })
    expect(hand.cancels).toHaveLength(1)
    await flush()
    expect(world.jobs.get(id, world.owner)).toMatchObject({ status: 'stopping', reported: true })
    expect(disposed).not.toHaveBeenCalled()
    await hand.settle({ status: 'killed' })
    expect(disposed).toHaveBeenCalledOnce()
  },
)

test('ids count per kind, whatever the kind is called, and outlast their records', async () => {
  const { jobs, owner } = setUp({ maxFinishedJobsPerOwner: 0 })
  await begin(jobs, owner).settle()
  const ids = ['bash', '__proto__', 'bash-1', 'bash'].map((kind) => begin(jobs, owner, { kind }).id)
  expect(ids).toEqual(['bash-2', '__proto__-1', 'bash-1-1', 'bash-3'])
})

test('numbering goes on after reserved ids, and never goes back', () => {
  const { jobs, owner } = setUp()
  jobs.reserveIds(['bash-7', 'bash-3', 'my-kind-2', 'no id'])
  const ids = ['bash', 'my-kind', 'subagent'].map((kind) => begin(jobs, owner, { kind }).id)
  jobs.reserveIds(['bash-1'])
  expect([...ids, begin(jobs, owner).id]).toEqual(['bash-8', 'my-kind-3', 'subagent-1', 'bash-9'])
})
