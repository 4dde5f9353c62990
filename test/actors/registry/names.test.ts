import { expect, test } from 'vitest'
import { handJob } from '../../support/core.js'
import { host } from './store-support.js'
import { begin, refusal } from './support.js'

const web = { name: 'web' }
const completed = { status: 'completed' }

test('a name means the live job, or else the last one to finish', async () => {
  const { jobs, owner } = host()
  await begin(jobs, owner, web).settle(completed)
  const second = begin(jobs, owner, web)
  expect(jobs.get('web', owner)).toMatchObject({ id: second.id, name: 'web', status: 'running' })
  expect(jobs.kill('web', owner)).toBe('requested')
  await second.settle({ status: 'killed' })
  expect(jobs.get('web', owner)).toMatchObject({ id: second.id, status: 'killed' })
})

test('a second live job of a name is refused until the first has ended, and uses no id', async () => {
  const { jobs, owner } = host()
  const first = begin(jobs, owner, web)
  expect(() => begin(jobs, owner, web)).toThrow(refusal('name-taken', 'bash-1, which is running; stop it'))
  expect(() => begin(jobs, jobs.shareOwner(owner), web)).toThrow(refusal('name-taken'))
  jobs.kill('web', owner)
  expect(() => begin(jobs, owner, web)).toThrow(refusal('name-taken', 'wait until it has ended'))
  await first.settle({ status: 'killed' })
  expect(begin(jobs, owner, web).id).toBe('bash-2')
})

test("a name neither reaches nor hides another owner's job", () => {
  const { jobs, owner } = host()
  const bob = jobs.createOwner('bob')
  const alices = begin(jobs, owner, web)
  expect(() => jobs.get('web', bob)).toThrow(refusal('unknown-job'))
  const bobs = begin(jobs, bob, web)
  const unowned = begin(jobs, undefined, web)
  const ids = [owner, bob, undefined].map((caller) => jobs.get('web', caller).id)
  expect(ids).toEqual([alices.id, bobs.id, unowned.id])
})

test.for(['bash-1', 'worker-2', 'foreground:3', '', 'two words', '--all', '12/web', 'x'.repeat(65), 7])(
  '%j is refused as a name',
  (name) => {
    const { jobs, owner } = host()
    expect(() => begin(jobs, owner, { name })).toThrow(refusal('invalid-job', 'invalid job name'))
  },
)

test('a job in the foreground cannot have a name', async () => {
  const { jobs, owner } = host()
  await expect(jobs.runInForeground(handJob({ owner, ...web }).job)).rejects.toEqual(refusal('unsupported'))
})

test.for(['restart', 'crash'])('a name survives a %s', async (ending) => {
  const first = host()
  const { id, settle } = begin(first.jobs, first.owner, web)
  if (ending === 'restart') await settle(completed)
  const { jobs, owner } = await first[ending]()
  expect(jobs.get('web', owner)).toMatchObject({ id, name: 'web' })
})
