import { expect, test } from 'vitest'
import { idsOf, stage } from './notices-support.js'
import { begin, refusal, throwing } from './support.js'

test.for(['busy', 'idle', 'going idle'])(
  'eight endings are one batch for an owner that is %s',
  async (state) => {
    const { open, end, later } = stage()
    const { wakes, busy, idle, take } = open()
    if (state !== 'idle') busy()
    const ids = await end(4)
    if (state === 'going idle') idle()
    ids.push(...(await end(4)))
    await later()
    expect({ wakes, taken: idsOf(take()) }).toEqual(
      state === 'busy' ? { wakes: [], taken: ids } : { wakes: [ids] },
    )
    idle()
    await later()
    expect([wakes.length, take()]).toEqual([state === 'busy' ? 0 : 1, undefined])
  },
)

test('a read withdraws a notice, and the withdrawn wake costs no budget', async () => {
  const { jobs, owner, open, end, later } = stage()
  const { wakes } = open(undefined, owner, { maxWakes: 1 })
  jobs.read((await end())[0], owner)
  await later()
  const [read, unread] = await end(2)
  jobs.read(read, owner)
  await later()
  expect(wakes).toEqual([[unread]])
})

test('a killed or awaited job gets no notice; an interrupted one, or one whose wait was aborted, does', async () => {
  const { jobs, owner, open } = stage()
  const { take } = open()
  const all = [1, 2, 3, 4].map(() => begin(jobs, owner))
  const [killed, awaited, interrupted, abandoned] = idsOf(all)
  jobs.kill(killed, owner)
  void jobs.wait(awaited, 1000, owner)
  jobs.interrupt(interrupted, owner)
  const abort = new AbortController()
  const waiting = jobs.wait(abandoned, 1000, owner, abort.signal)
  abort.abort()
  await expect(waiting).rejects.toEqual(refusal('wait-aborted'))
  for (const { settle } of all) await settle()
  expect(idsOf(take())).toEqual([interrupted, abandoned])
})

test('a wake that throws once is warned of, and its notice comes later, once', async () => {
  const { open, end, later, warnings } = stage()
  const { wakes, take } = open(() => wakes.length === 1 && throwing(new Error('offline'))())
  const ids = await end()
  await later()
  expect([wakes, take()]).toEqual([[ids, ids], undefined])
  expect(warnings).toEqual([expect.stringMatching(/bash-1.*offline/)])
})

test('failing wakes back off, stop after five, and resume when a person speaks', async () => {
  const { open, end, later, clock } = stage()
  const times = []
  const { personSpoke } = open(() => (times.push(clock.now()), throwing(new Error('offline'))()))
  await end()
  await later()
  expect([times, clock.pendingTimers]).toEqual([[25, 275, 1275, 5275, 21_275], 0])
  personSpoke()
  await clock.advance(25)
  expect(times).toHaveLength(6)
})

test('a wake that returns a plain value has delivered at once', async () => {
  const { jobs, owner, open, end, later } = stage()
  open(() => 1)
  const [id] = await end()
  await later()
  expect(jobs.get(id, owner).reported).toBe(true)
})

test('nobody is woken until every hold is undone, and an undo counts once', async () => {
  const { open, end, later } = stage()
  const { wakes, hold } = open()
  const [first, second] = [hold(), hold()]
  const ids = await end()
  first()
  first()
  await later()
  expect(wakes).toEqual([])
  second()
  await later()
  expect(wakes).toEqual([ids])
})

test('turns that start jobs wake each other three times, until a person speaks', async () => {
  const { open, end, later } = stage()
  const { wakes, personSpoke } = open(() => void end())
  await end()
  for (let round = 0; round < 6; round++) await later()
  expect(wakes).toEqual([['bash-1'], ['bash-2'], ['bash-3']])
  personSpoke()
  await later()
  expect(wakes[3]).toEqual(['bash-4'])
})

test('a notice carries no output and uses none up', async () => {
  const { jobs, owner, open } = stage()
  const { take } = open()
  const output = 'x'.repeat(40_000)
  const { id, settle } = begin(jobs, owner, { hooks: { readOutput: () => unread.pop() ?? '' } })
  const unread = [output]
  await settle()
  expect(JSON.stringify(take()).length).toBeLessThan(500)
  expect(jobs.read(id, owner).text).toBe(output)
})

test('more than 20 endings come in several batches, in order', async () => {
  const { open, end, later } = stage()
  const { wakes, take } = open()
  const ids = await end(45)
  expect(idsOf(take())).toEqual(ids.slice(0, 20))
  await later()
  expect(wakes).toEqual([ids.slice(20, 40), ids.slice(40)])
})

test('a turn that runs inside wake takes only what its batch left', async () => {
  const { open, end, later } = stage()
  const taken = []
  const { wakes, busy, take, idle } = open(() => (busy(), taken.push(idsOf(take()), take()), idle()))
  const ids = await end(21)
  await later()
  expect([wakes, taken]).toEqual([[ids.slice(0, 20)], [ids.slice(20), undefined]])
})

test.for(['hold', 'busy', 'close', 'owner', 'registry'])('wake can stop the next wake: %s', async (how) => {
  const { jobs, owner, open, end, later, clock, warnings } = stage()
  const notices = open(() => void ({ owner: owner.dispose, registry: jobs.dispose }[how] ?? notices[how])())
  await end(21)
  await later()
  expect([notices.wakes.length, clock.pendingTimers, warnings]).toEqual([1, 0, []])
})

test('a record that retention dropped is not told of', async () => {
  const { open, end, warnings } = stage({ maxFinishedJobsPerOwner: 1 })
  const { take } = open()
  const ids = await end(4)
  expect([idsOf(take()), warnings.length]).toEqual([ids.slice(3), 3])
})
