import { expect, test } from 'vitest'
import { flush, setUp } from '../../support/core.js'
import { begin } from './support.js'

const idsIn = (jobs, owner) => jobs.list(owner).map(({ id }) => id)

test('past the cap the oldest reported record goes, else the oldest with a warning', async () => {
  const { jobs, owner, warnings } = setUp({ maxFinishedJobsPerOwner: 3 })
  const finish = () => begin(jobs, owner).settle()
  for (let n = 0; n < 3; n++) await finish()
  jobs.acknowledge('bash-3', owner)
  jobs.acknowledge('bash-2', owner)
  await finish()
  expect(idsIn(jobs, owner)).toEqual(['bash-1', 'bash-3', 'bash-4'])
  await finish()
  expect(warnings).toEqual([])
  await finish()
  expect(idsIn(jobs, owner)).toEqual(['bash-4', 'bash-5', 'bash-6'])
  expect(warnings).toEqual([expect.stringContaining('bash-1 was dropped')])
})

test("the cap is 1,000, and counts neither live jobs nor another owner's", async () => {
  const { jobs, owner } = setUp()
  begin(jobs, owner)
  await begin(jobs).settle()
  for (let n = 0; n < 1001; n++) await begin(jobs, owner).settle()
  const ids = idsIn(jobs, owner)
  expect([ids.length, ...ids.slice(0, 3)]).toEqual([1002, 'bash-1', 'bash-2', 'bash-4'])
})

test('no record goes before its announcements have ended, and its removal is announced', async () => {
  const { jobs } = setUp({ maxFinishedJobsPerOwner: 0 })
  const { settle } = begin(jobs)
  const seen = []
  jobs.onJobsChanged(() => seen.push(idsIn(jobs)))
  jobs.onJobDone(({ id }) => seen.push(jobs.read(id).text))
  await settle({ status: 'completed', output: 'kept' })
  expect(seen).toEqual([['bash-1'], 'kept', []])
})

test.each([0, 1])('the owner is told how many endings were dropped untold, once (cap: %i)', async (cap) => {
  const { jobs, owner } = setUp({ maxFinishedJobsPerOwner: cap })
  const { take } = jobs.openNotices(owner)
  for (let n = 0; n < 3; n++) await begin(jobs, owner).settle()
  const batch = take()
  expect([batch.length, batch.dropped, take()]).toEqual([cap, 3 - cap, undefined])
})

test('dropped endings wake the owner, and are owed again if the wake fails', async () => {
  const { jobs, owner, clock } = setUp({ maxFinishedJobsPerOwner: 0 })
  const told = []
  jobs.openNotices(owner, {
    wake: ({ dropped }) => (told.push(dropped) === 1 ? Promise.reject() : undefined),
  })
  await begin(jobs, owner).settle()
  for (let n = 0; n < 3; n++) await flush(clock.increment(1000))
  expect(told).toEqual([1, 1])
})
