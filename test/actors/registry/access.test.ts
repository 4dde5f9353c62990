import { expect, test, vi } from 'vitest'
import { setUp } from '../../support/core.js'
import { begin, refusal } from './support.js'

const operations = Object.entries({
  get: (jobs, id, caller) => jobs.get(id, caller),
  read: (jobs, id, caller) => jobs.read(id, caller),
  kill: (jobs, id, caller) => jobs.kill(id, caller),
  interrupt: (jobs, id, caller) => jobs.interrupt(id, caller),
  acknowledge: (jobs, id, caller) => jobs.acknowledge(id, caller),
  wait: (jobs, id, caller) => jobs.wait(id, 1, caller),
})
const idsOf = (snapshots) => snapshots.map(({ id }) => id)

test.each(operations)(
  '%s refuses strangers, look-alikes and unknown ids, and changes nothing',
  async (_, operate) => {
    const { jobs, owner } = setUp()
    const { id, cancels } = begin(jobs, owner)
    const attempt = async (target, caller) => operate(jobs, target, caller)
    for (const caller of [
      undefined,
      jobs.createOwner('bob'),
      { ...owner },
      Object.create(owner),
      setUp().owner,
      'alice',
    ]) {
      await expect(attempt(id, caller)).rejects.toEqual(
        refusal('foreign-job', 'job bash-1 belongs to another session'),
      )
      expect(jobs.list(caller)).toEqual([])
    }
    await expect(attempt('bash-9', owner)).rejects.toEqual(refusal('unknown-job', 'unknown job bash-9'))
    expect(cancels).toEqual([])
    expect(jobs.get(id, owner)).toMatchObject({ status: 'running', reported: false })
  },
)

test('a look-alike cannot start a job', () => {
  const { jobs, owner } = setUp()
  expect(() => begin(jobs, { ...owner })).toThrow(refusal('stale-owner'))
})

test('unowned jobs are open to all, and list keeps start order', () => {
  const { jobs, owner } = setUp()
  const bob = jobs.createOwner('bob')
  for (const starter of [owner, undefined, bob, owner]) begin(jobs, starter)
  expect(idsOf(jobs.list(owner))).toEqual(['bash-1', 'bash-2', 'bash-4'])
  expect(idsOf(jobs.list())).toEqual(['bash-2'])
  expect(jobs.kill('bash-2', bob)).toBe('requested')
})

test("the current handle reaches its predecessor's jobs, but not the other way round", () => {
  const { jobs, owner } = setUp()
  begin(jobs, owner)
  const current = jobs.createOwner('alice')
  begin(jobs, current)
  expect(idsOf(jobs.list(current))).toEqual(['bash-1', 'bash-2'])
  expect(idsOf(jobs.list(owner))).toEqual(['bash-1'])
  expect(() => jobs.get('bash-2', owner)).toThrow(refusal('foreign-job'))
  expect(jobs.owners()).toEqual([owner, current])
})

test("a disposed handle no longer reaches its predecessor's jobs, and the next handle does", async () => {
  const { jobs, owner } = setUp()
  const { id } = begin(jobs, owner)
  const disposed = jobs.createOwner('alice')
  await disposed.dispose()
  expect(() => jobs.get(id, disposed)).toThrow(refusal('foreign-job'))
  expect(idsOf(jobs.list(jobs.createOwner('alice')))).toEqual([id])
})

test('clean-up and notices stay with the handle that started the job', async () => {
  const { jobs, owner } = setUp()
  const { cancels, settle } = begin(jobs, owner)
  const done = vi.fn()
  jobs.onJobDone(done)
  await jobs.createOwner('alice').dispose()
  await settle()
  expect(cancels).toEqual([])
  expect(done.mock.calls[0][1]).toBe(owner)
  expect(() => begin(jobs, owner)).toThrow(refusal('stale-owner'))
})

test('a scope serves the owners under it and under its descendants, and no others', async () => {
  const { jobs, owner, detach } = setUp()
  const scope = jobs.createScope()
  const inner = jobs.createOwner('inner', { scope: jobs.createScope(scope) })
  const heard = []
  scope.attachController('tools')
  scope.onJobDone((_, who) => heard.push(`done ${who.id}`))
  scope.onJobsChanged((who) => heard.push(`changed ${who.id}`))
  await begin(jobs, owner).settle()
  detach()
  await begin(jobs, inner).settle()
  expect(heard).toEqual(['changed inner', 'changed inner', 'done inner'])
  for (const outsider of [owner, undefined])
    expect(() => begin(jobs, outsider)).toThrow(refusal('no-controller'))
})

test('outer scopes hear before inner ones, and each in the order of registration', async () => {
  const { jobs } = setUp()
  const outer = jobs.createScope()
  const inner = jobs.createScope(outer)
  const heard = []
  for (const [name, scope] of Object.entries({ inner, root: jobs, outer })) {
    for (const turn of [1, 2]) scope.onJobDone(() => heard.push(`${name} ${turn}`))
  }
  await begin(jobs, jobs.createOwner('bob', { scope: inner })).settle()
  expect(heard).toEqual(['root 1', 'root 2', 'outer 1', 'outer 2', 'inner 1', 'inner 2'])
})

test('disposing of a scope undoes its registrations and stops no job', async () => {
  const { jobs, detach } = setUp()
  detach()
  const scope = jobs.createScope()
  const owner = jobs.createOwner('bob', { scope })
  const done = vi.fn()
  scope.attachController('tools')
  scope.onJobDone(done)
  const { cancels, settle } = begin(jobs, owner)
  scope.dispose()
  await settle()
  expect([cancels, done.mock.calls]).toEqual([[], []])
  expect(() => begin(jobs, owner)).toThrow(refusal('no-controller'))
})

test('an undo takes back its own registration only, however often it is called', () => {
  const { jobs, detach } = setUp()
  const detachTwin = jobs.attachController('test')
  detach()
  detach()
  const { cancels } = begin(jobs)
  detachTwin()
  expect(cancels).toEqual([])
  expect(() => begin(jobs)).toThrow(refusal('no-controller'))
})

test('a registration for one owner serves that exact handle only', async () => {
  const { jobs, owner, detach } = setUp()
  const heard = []
  jobs.attachController('mine', owner)
  jobs.onJobDone(({ id }) => heard.push(id), owner)
  jobs.onJobsChanged(() => heard.push('changed'), owner)
  await begin(jobs).settle()
  detach()
  const mine = begin(jobs, owner)
  const successor = jobs.createOwner('alice')
  expect(() => begin(jobs, successor)).toThrow(refusal('no-controller'))
  jobs.attachController('all')
  await begin(jobs, successor).settle()
  await mine.settle()
  expect(heard).toEqual(['changed', 'changed', mine.id])
})

test("every snapshot is fresh, and a listener's is taken just before its call", async () => {
  const { jobs } = setUp()
  const second = vi.fn()
  jobs.onJobDone((snapshot) => {
    snapshot.label = 'changed'
    snapshot.data.list.push(2)
    jobs.acknowledge(snapshot.id)
  })
  jobs.onJobDone(second)
  const data = { list: [1] }
  await begin(jobs).settle({ status: 'completed', data })
  data.list.push(3)
  for (const snapshot of [second.mock.calls[0][0], jobs.get('bash-1')]) {
    expect(snapshot).toMatchObject({ label: 'hand-driven', data: { list: [1] }, reported: true })
  }
  expect(jobs.get('bash-1')).not.toBe(jobs.get('bash-1'))
})
