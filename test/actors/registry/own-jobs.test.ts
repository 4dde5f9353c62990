import { expect, test } from 'vitest'
import { asyncJob } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { openMemoryStore } from '../../../model-tests/memory-store.js'
import { flush, setUp } from '../../support/core.js'
import { host } from './store-support.js'
import { begin, refusal, throwing } from './support.js'

/** Work that ends only when told to, with a chain of that many jobs of its own below it. */
function family(depth, members = []) {
  const work = createFakeJob({ ignoresCancel: true })
  const member = { work }
  members.push(member)
  const run = (stored, { jobs }) => {
    member.jobs = jobs
    if (depth > 0) {
      member.owner = jobs.createOwner('steps')
      member.childId = jobs.start({ ...family(depth - 1, members).job, owner: member.owner })
    }
    return work.run()
  }
  return { job: { kind: 'bash', label: `level ${depth}`, run }, members }
}

function started(world = setUp(), depth = 2) {
  const { job, members } = family(depth)
  const endings = []
  world.jobs.onChange(
    ({ type, snapshot }) => type === 'ended' && endings.push(`${snapshot.id} ${snapshot.status}`),
  )
  return { ...world, id: world.jobs.start({ ...job, owner: world.owner }), members, endings }
}

test('the host finds own jobs through owners(), and nobody else reaches them', () => {
  const { jobs, owner, members } = started()
  const all = jobs.owners().flatMap((each) => jobs.list(each))
  expect(all.map(({ id, parentId }) => [id, parentId])).toEqual([
    ['bash-1', undefined],
    ['bash-2', 'bash-1'],
    ['bash-3', 'bash-2'],
  ])
  for (const caller of [owner, members[1].owner, jobs.createOwner('steps')]) {
    expect(() => jobs.get('bash-2', caller)).toThrow(refusal('foreign-job'))
  }
  expect(begin(jobs, members[0].owner).id).toBe('bash-4')
})

test("an own job's actor is under its parent's", () => {
  const paths = []
  const pathOf = (actor) => (actor ? `${pathOf(actor._parent)}/${actor.id}` : '')
  started(
    setUp({ inspect: ({ type, actorRef }) => type === '@xstate.actor' && paths.push(pathOf(actorRef)) }),
    1,
  )
  expect(paths.at(-1)).toBe('/jobs/owner/bash-1/owner/bash-2')
})

test.each([
  ['a kill', ({ jobs, id, owner }) => jobs.kill(id, owner)],
  ['the end of its work', ({ members }) => members[0].work.settle()],
  ["its owner's disposal", ({ owner }) => void owner.dispose()],
  ["the registry's disposal", ({ jobs }) => void jobs.dispose()],
])('%s takes the subtree with it, bottom up', async (_, end) => {
  const world = started()
  const { jobs, id, owner, members, endings, warnings } = world
  await end(world)
  expect(members.slice(1).map(({ work }) => work.cancels.length)).toEqual([1, 1])
  expect(() => members[0].jobs.createOwner('late')).toThrow(refusal('closed'))
  await members[0].work.settle()
  await members[1].work.settle({ status: 'killed' })
  expect([jobs.get(id, owner).status, endings]).toEqual(['stopping', []])
  await members[2].work.settle({ status: 'failed' })
  expect([endings, warnings]).toEqual([['bash-3 failed', 'bash-2 killed', 'bash-1 completed'], []])
  expect(jobs.owners().filter((other) => other !== owner)).toEqual([])
})

test('an own job that never stops is given up on, and its parent keeps its outcome', async () => {
  const { jobs, id, owner, members, clock, endings, warnings } = started(setUp({ stopTimeoutMs: 50 }), 1)
  await members[0].work.settle()
  clock.increment(50)
  await flush()
  expect([endings, jobs.get(id, owner).status]).toEqual([['bash-2 failed', 'bash-1 completed'], 'completed'])
  expect(warnings).toEqual([expect.stringMatching(/^job bash-2: .*orphaned/)])
  expect(jobs.owners()).toEqual([owner])
})

test('a run that throws takes the jobs that it started with it', async () => {
  const { jobs, owner } = setUp()
  const child = createFakeJob()
  const run = (_, self) => {
    self.jobs.start({ ...child, owner: self.jobs.createOwner('steps') })
    throwing(new Error('boom'))()
  }
  expect(() => jobs.start({ kind: 'bash', label: 'x', owner, run })).toThrow('boom')
  await flush()
  expect([child.cancels.length, jobs.owners(), jobs.list(owner)]).toEqual([1, [owner], []])
})

test("own jobs need no controller, have their owner's limit, and are never unowned or persistent", () => {
  const { members, detach } = started(host(), 0)
  const { jobs } = members[0]
  detach()
  const owner = jobs.createOwner('steps', { maxConcurrentJobs: 1 })
  expect(() => begin(jobs, owner, { persist: true })).toThrow(refusal('unsupported', 'leave persist out'))
  expect(() => begin(jobs)).toThrow(refusal('invalid-job', 'invalid owner'))
  begin(jobs, owner)
  expect(() => begin(jobs, owner)).toThrow(refusal('limit-reached', '(limit: 1)'))
})

test("disposing of a job's view of the registry ends its own jobs, and no others", async () => {
  const { jobs, id, owner, members } = started(setUp(), 1)
  const disposal = members[0].jobs.dispose()
  await members[1].work.settle()
  await disposal
  expect([jobs.get(id, owner).status, jobs.owners()]).toEqual(['running', [owner]])
})

test.each(['restart', 'crash'])(
  'after a %s only the parent has a record, and no id is used again',
  async (how) => {
    const first = started(host())
    if (how === 'restart') for (const { work } of first.members) void flush().then(() => work.settle())
    const { jobs, owner, store } = await first[how]()
    expect([store.ownerIds(), store.jobsOf('alice').map(({ id }) => id)]).toEqual([['alice'], ['bash-1']])
    expect(begin(jobs, owner).id).toBe('bash-4')
  },
)

test("a foreground job's own jobs follow its promotion", async () => {
  const { jobs, owner, clock } = setUp()
  const { job, members } = family(1)
  const call = jobs.runInForeground({ ...job, owner }, { promoteAfterMs: 5 })
  clock.increment(5)
  expect(jobs.get(members[0].childId, members[0].owner).parentId).toBe((await call).snapshot.id)
})

test('an asyncJob has jobs of its own, also when its run is called with no registry behind it', async () => {
  const { jobs } = setUp()
  for (const run of [(job) => jobs.wait(jobs.start(job), 10), (job) => job.run().done]) {
    const child = createFakeJob()
    const job = asyncJob({ kind: 'bash', label: 'x' }, ({ jobs: own }) => {
      own.start({ ...child, owner: own.createOwner('steps') })
    })
    expect([(await run(job)).status, child.cancels.length]).toEqual(['completed', 1])
  }
})

test("an outcome's output and data show only once the job's own jobs have gone", async () => {
  const { jobs, owner } = setUp()
  const [work, step] = [createFakeJob({ owner, streams: false }), createFakeJob({ ignoresCancel: true })]
  const run = (_, self) => (self.jobs.start({ ...step, owner: self.jobs.createOwner('steps') }), work.run())
  const id = jobs.start({ ...work, run })
  const seen = ({ text, snapshot } = jobs.read(id, owner)) => [snapshot.status, text, snapshot.data]
  await work.settle({ output: 'the answer', data: 42 })
  expect(seen()).toEqual(['stopping', '', undefined])
  await step.settle()
  expect(seen()).toEqual(['completed', 'the answer', 42])
})

test('a job whose run threw can make no owner afterwards, which nothing would end', async () => {
  const { jobs, owner } = setUp()
  let view
  const run = (_, self) => ((view = self.jobs), throwing(new Error('no disk'))())
  expect(() => jobs.start({ kind: 'bash', label: 'broken', owner, run })).toThrow('no disk')
  expect(() => view.createOwner('steps')).toThrow(refusal('closed'))
  expect(begin(jobs, owner).id).toBe('bash-1')
})

test("an unowned job's own jobs are stored as unowned, where the next host finds and removes them", () => {
  const store = openMemoryStore()
  const { jobs } = setUp({ store })
  jobs.kill(jobs.start(family(1).job))
  expect(store.jobsOf(undefined).map(({ id }) => id)).toEqual(['bash-1', 'bash-2'])
})
