import { expect, test } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { flush, setUp } from '../../support/core.js'
import { collect } from '../output/support.js'
import { host, outliving, streaming } from './store-support.js'
import { begin, refusal, throwing } from './support.js'

function started(work = outliving(), declaration = {}) {
  const world = host(undefined, { producers: [work], maxConcurrentJobsPerOwner: 2 })
  return { ...world, work, id: world.jobs.start({ ...work.job, owner: world.owner, ...declaration }) }
}

test('without a store, persist is refused with the remedy, and an offer to persist is ignored', async () => {
  const { jobs } = setUp()
  const work = outliving()
  expect(() => jobs.start(work.job)).toThrow(refusal('unsupported', 'give the registry a store'))
  jobs.start({ ...work.job, persist: false })
  void jobs.dispose()
  expect(work.calls).toEqual(['run', 'cancel'])
})

test('that refusal takes its turn in preflight, with the other faults of a declaration', async () => {
  const { jobs, detach } = setUp()
  const start = () => jobs.start(outliving().job)
  detach()
  expect(start).toThrow(refusal('no-controller', 'no job controller'))
  await jobs.dispose()
  expect(start).toThrow(refusal('closed', 'disposed of'))
})

test.each([
  ['restart', ['run', 'commit', 'detach', 'reattach 7']],
  ['crash', ['run', 'commit', 'reattach 7']],
])('after a %s the work is re-attached, holds a slot, and its output goes on', async (ending, calls) => {
  const first = started()
  const { work, id } = first
  work.hold.log.write('one\n')
  first.jobs.read(id, first.owner)
  work.hold.log.write('two\n')
  const { jobs, owner, warnings } = await first[ending]()
  expect([work.calls, jobs.get(id, owner).status]).toEqual([calls, 'running'])
  begin(jobs, owner)
  expect(() => begin(jobs, owner)).toThrow(refusal('limit-reached'))
  work.hold.log.write('three\n')
  work.hold.settle({ status: 'completed', finishedAt: 42 })
  await flush()
  expect(jobs.openNotices(owner).take()).toMatchObject([{ id, status: 'completed', finishedAt: 42 }])
  expect([jobs.read(id, owner).text, warnings]).toEqual(['two\nthree\n', []])
})

test('work that has only readOutput is drained at a detach, and goes on at the same offsets', async () => {
  const pending = ['one\n']
  const first = started(outliving(() => ({ readOutput: () => pending.splice(0).join('') })))
  first.jobs.read(first.id, first.owner)
  pending.push('two\n')
  const second = await first.restart()
  pending.push('three\n')
  expect(second.jobs.read(first.id, second.owner).text).toBe('two\nthree\n')
  const { jobs, owner } = await second.restart()
  expect(jobs.peek(first.id, owner).text).toBe('one\ntwo\nthree\n')
})

test('a detach ends pending waits, watches and follows, and reports nothing', async () => {
  const { jobs, owner, id, work, restart } = started(outliving(), { timeoutMs: 5 })
  work.hold.log.write('so far\n')
  const pending = Promise.all([
    jobs.wait(id, 1000, owner),
    jobs.watch(id, 1000, owner),
    jobs.watch(id, 1000, owner, { pattern: 'never' }),
    collect(jobs.follow(id, owner)),
  ])
  await jobs.filter(id, 'far', owner)
  const next = await restart()
  const snapshot = { status: 'running', reported: false }
  const timedOut = { result: 'timed-out', snapshot }
  expect(await pending).toMatchObject([snapshot, timedOut, timedOut, 'so far\n'])
  expect(next.jobs.get(id, next.owner)).toMatchObject(snapshot)
})

test('while a shutdown waits for other jobs, a detached job can be read and awaited at once, but not stopped or lost', async () => {
  const first = started(outliving(), { timeoutMs: 5 })
  const { id, work } = first
  work.hold.log.write('one\n')
  const slow = begin(first.jobs, first.owner)
  void first.jobs.dispose()
  first.clock.increment(10)
  expect(first.jobs.read(id, first.owner).text).toBe('one\n')
  expect((await first.jobs.wait(id, 60_000, first.owner)).status).toBe('running')
  expect(() => first.jobs.kill(id, first.owner)).toThrow(refusal('closed', 'goes on without this host'))
  await slow.settle()
  const { jobs, owner } = await first.restart()
  expect(jobs.read(id, owner)).toMatchObject({ text: '', snapshot: { status: 'running', reported: false } })
  expect(work.calls).not.toContain('cancel')
})

test('disposing of the owner stops re-attached work and removes its record', async () => {
  const first = started()
  const { owner, store } = await first.restart()
  const disposal = owner.dispose()
  expect(first.work.calls.at(-1)).toBe('cancel')
  first.work.hold.settle({ status: 'killed' })
  await disposal
  expect(store.jobsOf('alice')).toEqual([])
})

test.each(['kill', 'interrupt'])('a %s that a crash cut short is repeated, within the same bound', (verb) => {
  const first = started(outliving(), { stopTimeoutMs: 70 })
  const { id, work } = first
  first.jobs[verb](id, first.owner)
  const { jobs, owner, clock } = first.crash()
  expect(work.calls.slice(-2)).toEqual(['reattach 7', 'cancel'])
  expect(jobs.get(id, owner)).toMatchObject({ status: 'stopping', reported: verb === 'kill' })
  clock.increment(70)
  expect(jobs.get(id, owner).detail).toContain('still stopping after 70 ms')
})

test('a folder does not open without the producer of a live job, and loses nothing by it', async () => {
  const { id, work, folder, ...first } = started()
  await first.jobs.dispose()
  expect(() => host(folder)).toThrow(
    refusal('storage-failed', 'it has live jobs of hand; give that producer'),
  )
  const { jobs, owner } = host(folder, { producers: [work] })
  expect(jobs.get(id, owner).status).toBe('running')
  await work.hold.settle({ status: 'completed' })
  await jobs.dispose()
  expect(host(folder).store.ownerIds()).toEqual(['alice'])
})

test.each([
  ['throws', [{ name: 'hand', reattach: throwing(new Error('gone')) }], 'gone'],
  ['gives no hooks', [{ name: 'hand', reattach: () => ({}) }], 'invalid cancel hook'],
])('if its producer %s, the job is lost with the cause and keeps its output', async (_, producers, cause) => {
  const first = started()
  first.work.hold.log.write('so far')
  const { jobs, owner } = await first.restart({ producers })
  const { text, snapshot } = jobs.read(first.id, owner)
  expect([text, snapshot.status]).toEqual(['so far', 'failed'])
  expect(snapshot.detail).toMatch(new RegExp(`^lost in a restart: .*${cause}.*work may be orphaned$`))
})

test('work whose ticket cannot be stored is never committed, and is stopped', () => {
  const { jobs, owner, broken } = host()
  const work = outliving()
  broken.add('update')
  const id = jobs.start({ ...work.job, owner })
  expect([work.calls, jobs.get(id, owner).status]).toEqual([['run', 'cancel'], 'stopping'])
})

test.each([
  ['offers no persistence', undefined],
  ['throws in commit', { ticket: { producer: 'hand' }, commit: throwing(new Error('no')), detach() {} }],
])('a job that must persist but %s is stopped, and says why', async (_, persistence) => {
  const { jobs, owner, id, work } = started(outliving(() => ({ persistence })))
  expect(work.calls).toEqual(['run', 'cancel'])
  work.hold.settle({ status: 'killed' })
  await flush()
  expect(jobs.get(id, owner).detail).toBe('it could not be made to outlive the host')
})

test('a ticket that names no producer makes the hooks malformed', async () => {
  const { jobs, owner, id } = started(
    outliving(() => ({ persistence: { ticket: {}, commit() {}, detach() {} } })),
  )
  expect((await jobs.wait(id, 1000, owner)).detail).toContain('invalid persistence hook')
})

test('a detach that throws is a warning, and the work is still found', async () => {
  const persistence = { ticket: { producer: 'hand' }, commit() {}, detach: throwing(new Error('stuck')) }
  const first = started(outliving(() => ({ log: createOutputLog(), persistence })))
  const { jobs, owner } = await first.restart()
  expect([first.warnings, jobs.get(first.id, owner).status]).toEqual([
    [expect.stringContaining('stuck')],
    'running',
  ])
})

test('work whose run began the shutdown is committed and then let go', async () => {
  const work = outliving()
  const first = host(undefined, { producers: [work] })
  const run = (stored) => (void first.jobs.dispose(), work.job.run(stored))
  const id = first.jobs.start({ ...work.job, run })
  const { jobs } = await first.restart()
  expect([work.calls, jobs.get(id).status]).toEqual([['run', 'commit', 'detach', 'reattach 7'], 'running'])
})

test('a listener that hears of a lost job finds every other job back', () => {
  const work = outliving()
  const first = host(undefined, { producers: [work] })
  const bob = first.jobs.createOwner('bob')
  streaming({ jobs: first.jobs, owner: bob })
  first.jobs.start({ ...work.job, owner: bob })
  const { jobs } = first.crash()
  const seen = []
  jobs.onJobDone((_, owner) => seen.push(jobs.list(owner).map(({ status }) => status)))
  jobs.createOwner('bob')
  expect(seen).toEqual([['failed', 'running']])
})
