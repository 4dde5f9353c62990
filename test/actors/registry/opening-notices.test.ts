import { expect, test } from 'vitest'
import { flush } from '../../support/core.js'
import { idsOf, stage } from './notices-support.js'
import { begin, refusal } from './support.js'

test('each handle hears only of the jobs that it started, even once replaced', async () => {
  const { jobs, owner, open, end, later } = stage()
  const before = open()
  const early = begin(jobs, owner)
  const successor = jobs.createOwner(owner.id)
  const after = open(undefined, successor)
  await early.settle()
  await begin(jobs).settle()
  const late = await end(1, successor)
  await later()
  expect([before.wakes, after.wakes]).toEqual([[[early.id]], [late]])
})

test('new notices close the old, and owe what those left, in the order of ending', async () => {
  const { jobs, owner, open, later } = stage()
  const old = open()
  const [first, second] = [begin(jobs, owner), begin(jobs, owner)]
  await second.settle()
  await first.settle()
  const { wakes } = open()
  expect(old.take()).toBeUndefined()
  await later()
  expect([old.wakes, wakes]).toEqual([[], [[second.id, first.id]]])
})

test.for(['resolve', 'reject'])(
  'new notices repeat a wake in flight only if it fails: %s',
  async (ending) => {
    const { jobs, owner, open, end, later } = stage()
    let settlers
    open(() => new Promise((resolve, reject) => (settlers = { resolve, reject })))
    const ids = await end()
    await later()
    const { wakes, take } = open()
    await later()
    expect([wakes, take()]).toEqual([[], undefined])
    settlers[ending]()
    await flush()
    await later()
    expect(wakes).toEqual(ending === 'reject' ? [ids] : [])
    expect(jobs.get(ids[0], owner).reported).toBe(true)
  },
)

test('teardown wakes nobody, and notices opened after it are closed', async () => {
  const { jobs, owner, open, end, later, clock } = stage()
  const before = open()
  await end()
  const live = begin(jobs, owner)
  const disposal = jobs.dispose()
  await live.settle({ status: 'killed' })
  await disposal
  const after = open()
  expect(clock.pendingTimers).toBe(0)
  await later()
  expect([before.wakes, before.take(), after.wakes, after.take()]).toEqual([[], undefined, [], undefined])
})

test('a bad option is refused by name, and leaves the open notices alone', async () => {
  const { jobs, owner, open, end } = stage()
  const { take } = open()
  for (const [name, value] of Object.entries({ wake: 1, delivery: 'loud', maxWakes: -1 })) {
    expect(() => jobs.openNotices(owner, { [name]: value })).toThrow(refusal('invalid-argument', name))
  }
  expect(() => jobs.openNotices({ ...owner })).toThrow(refusal('invalid-argument', 'owner'))
  const ids = await end()
  expect(idsOf(take())).toEqual(ids)
})

test("an inspector sees the notices actor under its owner's, and never the owner's id", async () => {
  const events = []
  const { owner, open, end, later } = stage({ inspect: (event) => events.push(event) })
  open()
  const [, parent, actor] = events
    .filter(({ type }) => type === '@xstate.actor')
    .map(({ actorRef }) => actorRef)
  await end()
  expect([actor.id, actor.getSnapshot().value.open.outbox]).toEqual(['notices', 'gathering'])
  expect(actor._parent).toBe(parent)
  await later()
  await owner.dispose()
  expect(actor.getSnapshot().status).toBe('done')
  expect(JSON.stringify(events)).not.toContain(owner.id)
})
