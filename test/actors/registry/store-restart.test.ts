import { readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { collect, numbers } from '../output/support.js'
import { idsOf } from './notices-support.js'
import { host, streaming } from './store-support.js'
import { begin, refusal } from './support.js'

describe.each(['restart', 'crash'])('after a %s', (ending) => {
  test('finished jobs are as they were, in order, and only their owner reaches them', async () => {
    const first = host()
    const outcomes = [
      { status: 'completed', detail: 'exit code: 0', output: 'answer', data: { deep: [1, null, 'x'] } },
      { status: 'failed', data: null },
      { status: 'killed', finishedAt: 5 },
    ]
    const hands = outcomes.map(() => begin(first.jobs, first.owner, { outputLimitBytes: 99 }))
    first.clock.increment(10)
    for (const index of [2, 0, 1]) await hands[index].settle(outcomes[index])
    first.jobs.acknowledge('bash-2', first.owner)
    const before = first.jobs.list(first.owner)
    const { jobs, owner, warnings } = await first[ending]()
    expect(jobs.list(owner)).toStrictEqual(before)
    expect(before.map(({ finishedAt }) => finishedAt)).toEqual([10, 10, 5])
    expect([jobs.read('bash-1', owner).text, jobs.read('bash-1', owner).text]).toEqual(['answer', 'answer'])
    expect(() => jobs.get('bash-1', jobs.createOwner('bob'))).toThrow(refusal('foreign-job'))
    expect([jobs.kill('bash-3', owner), warnings]).toEqual(['already-finished', []])
  })

  test('read goes on from its cursor, and gives each byte once', async () => {
    const first = host()
    const { id, log, settle } = streaming(first)
    log.write('one\n')
    first.jobs.read(id, first.owner)
    log.write('two\n')
    await settle()
    const second = await first[ending]()
    expect(second.jobs.read(id, second.owner).text).toBe('two\n')
    const { jobs, owner } = await second[ending]()
    expect([jobs.read(id, owner).text, jobs.peek(id, owner).text]).toEqual(['', 'one\ntwo\n'])
  })

  test('every reader finds the kept output, and its gaps', async () => {
    const first = host()
    const { id, log, settle } = streaming(first)
    for (const part of numbers(5000).match(/[^]{1,700}/g)) log.write(part)
    log.skip(7)
    log.write('last\n')
    log.skip(3)
    await settle()
    // Only the registry that saw a line written knows when that was.
    const undated = (search) => ({
      ...search,
      lines: search.lines.map((line) => ({ ...line, writtenAt: undefined })),
    })
    const views = async ({ jobs, owner }) => [
      jobs.peek(id, owner),
      jobs.peek(id, owner, { offset: 150 }),
      undated(await jobs.filter(id, '^(2|5000|last)$', owner)),
      await jobs.watch(id, 1, owner, { pattern: 'never' }),
      await collect(jobs.follow(id, owner)),
    ]
    const before = await views(first)
    expect(before.at(-1)).toMatch(/^1\n[^]*5000\n.*left out.*\nlast\n.*left out.*\n$/)
    expect(await views(await first[ending]())).toEqual(before)
  })

  test('an undelivered notice is given once, in the order of the endings', async () => {
    const first = host()
    const [late, early, told] = [1, 2, 3].map(() => begin(first.jobs, first.owner))
    await told.settle()
    first.jobs.openNotices(first.owner).take()
    await early.settle()
    first.clock.increment(1)
    await late.settle()
    const second = await first[ending]()
    expect(idsOf(second.jobs.openNotices(second.owner).take())).toEqual([early.id, late.id])
    const { jobs, owner } = await second[ending]()
    expect(jobs.openNotices(owner).take()).toBeUndefined()
  })

  test('unowned jobs are open to everyone, and stay apart from an owner called null', async () => {
    const first = host()
    await begin(first.jobs, undefined).settle()
    await begin(first.jobs, first.jobs.createOwner('null')).settle()
    const { jobs, owner, store } = await first[ending]()
    expect([idsOf(jobs.list()), idsOf(jobs.list(owner))]).toEqual([['bash-1'], ['bash-1']])
    expect([store.ownerIds(), idsOf(jobs.list(jobs.createOwner('null')))]).toEqual([
      ['null'],
      ['bash-1', 'bash-2'],
    ])
  })

  test.each(['a\0b', '\ud800', '../../x', "'); --", '__proto__', '7'])(
    '%j is kept as any text',
    async (odd) => {
      const first = host()
      const owner = first.jobs.createOwner(odd)
      const { id, settle } = begin(first.jobs, owner, {
        kind: odd,
        label: odd,
        hooks: { readOutput: () => 'x' },
      })
      await settle({ status: 'failed', detail: odd, data: { [odd]: odd } })
      const before = first.jobs.peek(id, owner)
      const { jobs } = await first[ending]()
      const again = jobs.createOwner(odd)
      expect(jobs.peek(id, again)).toEqual(before)
      expect(begin(jobs, again, { kind: odd }).id).toBe(`${odd}-2`)
      expect([readdirSync(dirname(first.folder)), readdirSync(join(first.folder, 'jobs')).join()]).toEqual([
        ['state'],
        expect.stringMatching(/^[\w-]+(,[\w-]+)?$/),
      ])
    },
  )
})

test('a job that died with its host is failed as lost, keeps its output, and is announced once', () => {
  const first = host(undefined, { maxConcurrentJobsPerOwner: 1 })
  const { id, log } = streaming({ jobs: first.jobs, owner: first.jobs.createOwner('bob') })
  log.write('so far\n')
  const announced = []
  const revive = (world) => (
    world.jobs.onJobDone((job) => announced.push(job.id)),
    world.jobs.createOwner('bob')
  )
  const second = first.crash()
  const lost = {
    text: 'so far\n',
    snapshot: { status: 'failed', detail: 'lost in a restart', reported: false },
  }
  const owner = revive(second)
  expect(second.jobs.peek(id, owner)).toMatchObject(lost)
  const third = second.crash()
  expect(third.jobs.peek(id, revive(third))).toMatchObject(lost)
  expect([announced, begin(second.jobs, owner).id]).toEqual([[id], 'bash-2'])
})

test('a shutdown stops ordinary jobs, and the next host owes a notice unless a wait was told', async () => {
  const first = host()
  const [untold, awaited] = [streaming(first), streaming(first)]
  const waiting = first.jobs.wait(awaited.id, 1000, first.owner)
  const { jobs, owner } = await first.restart()
  expect(await waiting).toMatchObject({ status: 'killed' })
  expect(jobs.openNotices(owner).take()).toMatchObject([
    { id: untold.id, status: 'killed', detail: 'the host shut down' },
  ])
})

test('disposing of an owner removes its jobs for good, even if a shutdown follows at once', async () => {
  const first = host()
  streaming(first).log.write('text')
  await begin(first.jobs, first.owner).settle()
  void first.owner.dispose()
  const { jobs, owner, store, folder } = await first.restart()
  expect([jobs.list(owner), store.ownerIds(), readdirSync(join(folder, 'jobs'))]).toEqual([[], [], []])
  expect(begin(jobs, owner).id).toBe('bash-3')
})

test('disposing of an owner once a shutdown has begun removes nothing', async () => {
  const first = host()
  streaming(first)
  await Promise.all([first.jobs.dispose(), first.owner.dispose()])
  const { jobs, owner } = await first.restart()
  expect(jobs.list(owner)).toMatchObject([{ status: 'killed', reported: false }])
})

test('a host that never asks for an owner leaves its jobs alone', async () => {
  const first = host()
  await begin(first.jobs, first.jobs.createOwner('bob')).settle()
  const { jobs } = await (await first.restart()).restart()
  expect(jobs.list(jobs.createOwner('bob'))).toMatchObject([{ status: 'completed', reported: false }])
})

test('the jobs of replaced handles come back under one, and each handle removes only its own', async () => {
  const first = host()
  await begin(first.jobs, first.owner).settle()
  await begin(first.jobs, first.jobs.createOwner('alice')).settle()
  const second = await first.restart()
  const successor = second.jobs.createOwner('alice')
  await begin(second.jobs, successor).settle()
  expect(idsOf(second.jobs.list(successor))).toEqual(['bash-1', 'bash-2', 'bash-3'])
  await second.owner.dispose()
  const { jobs, owner } = await second.restart()
  expect(idsOf(jobs.list(owner))).toEqual(['bash-3'])
})
