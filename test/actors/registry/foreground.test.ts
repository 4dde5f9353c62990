import { expect, test } from 'vitest'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, setUp } from '../../support/core.js'
import { host } from './store-support.js'
import { begin, refusal } from './support.js'

function inForeground({ jobs, owner }, options = {}, declaration = {}) {
  const work = createFakeJob({ owner, ...declaration })
  const call = jobs.runInForeground(work, options)
  call.catch(() => {})
  return { work, call }
}

function heardBy({ jobs }) {
  const heard = []
  jobs.onChange(({ type, snapshot }) => heard.push(`${type} ${snapshot.id}`))
  jobs.onJobDone(({ id }) => heard.push(`done ${id}`))
  return heard
}

test('a foreground job has an actor, and no slot, lasting id, list row or notice', async () => {
  const actors = []
  const inspect = ({ type, actorRef }) => type === '@xstate.actor' && actors.push(actorRef)
  const world = setUp({ inspect, maxConcurrentJobsPerOwner: 1 })
  const { jobs, owner } = world
  const [heard, notices] = [heardBy(world), jobs.openNotices(owner)]
  const { work, call } = inForeground(world)
  expect([actors.at(-1).logic.id, actors.at(-1).getSnapshot().value]).toEqual([
    'job',
    { running: 'foreground' },
  ])
  expect([jobs.list(owner), begin(jobs, owner).id]).toEqual([[], 'bash-1'])
  work.write('out')
  await work.settle({ detail: 'fine' })
  const { snapshot, release } = await call
  expect(jobs.read(snapshot.id, owner)).toMatchObject({
    text: 'out',
    snapshot: { status: 'completed', detail: 'fine' },
  })
  expect(() => jobs.get(snapshot.id)).toThrow(refusal('foreign-job'))
  release()
  expect(() => jobs.get(snapshot.id, owner)).toThrow(refusal('unknown-job'))
  expect([heard, notices.take()]).toEqual([['started bash-1'], undefined])
})

test('promotion keeps the actor, the start and the deadline, and makes a job like any other', async () => {
  const world = setUp()
  const { jobs, owner, clock } = world
  const heard = heardBy(world)
  const { work, call } = inForeground(world, { promoteAfterMs: 30 }, { timeoutMs: 100 })
  begin(jobs, owner)
  clock.increment(30)
  const { snapshot, release } = await call
  release()
  expect(snapshot).toMatchObject({ id: 'bash-2', status: 'running', startedAt: 0 })
  expect(jobs.list(owner).map(({ id }) => id)).toEqual(['bash-1', 'bash-2'])
  clock.increment(70)
  await flush()
  expect(work.cancels).toEqual(['timed out after 100 ms'])
  expect(heard).toEqual([
    'started bash-1',
    'started bash-2',
    'stopping bash-2',
    'ended bash-2',
    'done bash-2',
  ])
  expect(jobs.openNotices(owner).take()).toMatchObject([{ id: 'bash-2' }])
})

test('promotion goes past the limit, and twice the limit refuses the next before it runs', async () => {
  const world = setUp({ maxConcurrentJobsPerOwner: 2 })
  const { jobs, owner, clock } = world
  const first = begin(jobs, owner)
  begin(jobs, owner)
  const calls = [1, 2, 3].map(() => inForeground(world, { promoteAfterMs: 5 }))
  await expect(calls[2].call).rejects.toEqual(refusal('limit-reached'))
  clock.increment(5)
  expect([jobs.list(owner).length, ...calls.map(({ work }) => work.started)]).toEqual([4, true, true, false])
  await first.settle()
  expect(() => begin(jobs, owner)).toThrow(refusal('limit-reached'))
  expect(inForeground(world).work.started).toBe(true)
})

test('a job that is stopping is not promoted, and is given up on within its bound', async () => {
  const world = setUp({ stopTimeoutMs: 50 })
  const { call } = inForeground(world, { promoteAfterMs: 20 }, { timeoutMs: 10, ignoresCancel: true })
  for (const ms of [10, 10, 40]) world.clock.increment(ms)
  expect((await call).snapshot).toMatchObject({
    status: 'failed',
    detail: expect.stringContaining('orphaned'),
  })
  expect(world.jobs.list(world.owner)).toEqual([])
})

test.each(['abort', 'dispose'])('after an %s the call rejects, once the work has gone', async (how) => {
  const world = setUp()
  const abort = new AbortController()
  const { work, call } = inForeground(world, { signal: abort.signal }, { ignoresCancel: true })
  let rejection
  call.catch((error) => (rejection = error))
  void (how === 'abort' ? abort.abort('enough') : world.owner.dispose())
  await flush()
  expect([work.cancels.length, rejection]).toEqual([1, undefined])
  await work.settle({ status: 'killed' })
  expect(rejection).toEqual(how === 'abort' ? 'enough' : refusal('closed'))
})

test('a call that is aborted already, or must persist, runs nothing', async () => {
  const calls = [
    inForeground(setUp(), { signal: AbortSignal.abort('no') }),
    inForeground(host(), {}, { persist: true }),
  ]
  await expect(calls[0].call).rejects.toBe('no')
  await expect(calls[1].call).rejects.toEqual(refusal('unsupported', 'leave persist out'))
  expect(calls.map(({ work }) => work.started)).toEqual([false, false])
})

test('a promoted job is stored with its earlier output, and a kept one spends its id and is gone after a crash', async () => {
  const first = host()
  const [slow, quick] = [inForeground(first, { promoteAfterMs: 5 }), inForeground(first)]
  slow.work.write('early')
  await quick.work.settle()
  expect((await quick.call).keep()).toBe('output-1')
  first.clock.increment(5)
  const next = first.crash()
  expect(next.jobs.read('bash-1', next.owner).text).toBe('early')
  expect(next.store.jobsOf('alice').map(({ id }) => id)).toEqual(['bash-1'])
  const again = inForeground(next)
  await again.work.settle()
  expect((await again.call).keep()).toBe('output-2')
})

test('a store that fails costs a promoted job only its record', async () => {
  const world = host()
  const { work, call } = inForeground(world, { promoteAfterMs: 5 })
  world.broken.add('add')
  world.clock.increment(5)
  expect([(await call).snapshot.id, work.cancels]).toEqual(['bash-1', []])
  expect(world.warnings).toEqual([expect.stringContaining('without a stored record: disk full')])
  world.broken.clear()
  expect(begin(world.jobs, world.owner).id).toBe('bash-2')
})
