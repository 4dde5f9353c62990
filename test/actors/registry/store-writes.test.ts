import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { host, streaming } from './store-support.js'
import { begin, refusal, throwing } from './support.js'

const idsOf = ({ jobs, owner }) => jobs.list(owner).map(({ id }) => id)

test('a record is on disk before its work begins', () => {
  const first = host()
  const job = createFakeJob({ owner: first.owner })
  let next
  first.jobs.start({ ...job, run: () => ((next = first.crash()), job.run()) })
  expect(next.jobs.list(next.owner)).toMatchObject([{ id: 'bash-1', status: 'failed', label: 'fake job' }])
  expect(begin(next.jobs, next.owner).id).toBe('bash-2')
})

test.each(['lastNumber', 'add'])(
  'a start that fails at %s runs nothing, and takes no slot or id',
  (method) => {
    const { jobs, owner, broken } = host(undefined, { maxConcurrentJobsPerOwner: 1 })
    const run = vi.fn()
    broken.add(method)
    expect(() => begin(jobs, owner, { run })).toThrow(refusal('storage-failed', 'disk full'))
    expect([run.mock.calls, jobs.list(owner)]).toEqual([[], []])
    broken.clear()
    expect(begin(jobs, owner).id).toBe('bash-1')
  },
)

test('a later write that fails is a warning, and is made good at shutdown', async () => {
  const first = host()
  first.broken.add('update')
  const { id, settle } = begin(first.jobs, first.owner)
  await settle({ status: 'completed', output: 'result' })
  const read = first.jobs.read(id, first.owner)
  expect(read).toMatchObject({ text: 'result', snapshot: { status: 'completed' } })
  expect(new Set(first.warnings)).toEqual(new Set(['job bash-1: its record could not be stored: disk full']))
  first.broken.clear()
  const { jobs, owner } = await first.restart()
  expect(jobs.read(id, owner)).toEqual(read)
})

test('reading a final answer again writes nothing', async () => {
  const { jobs, owner, broken, warnings } = host()
  const { id, settle } = begin(jobs, owner)
  await settle({ status: 'completed', output: 'result' })
  jobs.read(id, owner)
  broken.add('update')
  expect([jobs.read(id, owner).text, warnings]).toEqual(['result', []])
})

test('output that cannot be stored warns once, is still read, and is a stated gap after a restart', async () => {
  const first = host()
  const { id, log, settle } = streaming(first)
  const place = dirname(first.store.folderOf(id))
  mkdirSync(join(place, 'output', '0.log'), { recursive: true })
  for (const line of ['one\n', 'two\n']) log.write(line)
  await settle()
  expect(first.jobs.peek(id, first.owner).text).toBe('one\ntwo\n')
  expect(first.warnings).toEqual([expect.stringContaining('its output could not be stored: EISDIR')])
  rmSync(place, { recursive: true })
  const { jobs, owner } = await first.restart()
  expect(jobs.read(id, owner).text).toBe('[… bytes 0 to 8 left out …]\n')
})

test('a store that can neither remove nor close does not hold up teardown', async () => {
  const { jobs, owner, broken, warnings } = host()
  await begin(jobs, owner).settle()
  broken.add('remove').add('close')
  await owner.dispose()
  await jobs.dispose()
  expect(warnings).toEqual([expect.stringContaining('be removed'), expect.stringContaining('be closed')])
})

test('an owner whose records cannot be read is refused, and can be asked for again', async () => {
  const first = host()
  await begin(first.jobs, first.jobs.createOwner('bob')).settle()
  const { jobs, broken } = await first.restart()
  broken.add('jobsOf')
  expect(() => jobs.createOwner('bob')).toThrow(refusal('storage-failed', 'disk full'))
  broken.clear()
  expect(jobs.list(jobs.createOwner('bob'))).toHaveLength(1)
})

test('a run that throws leaves no record and no folder, and its id is not given out', async () => {
  const first = host()
  const run = ({ folder }) => (mkdirSync(folder, { recursive: true }), throwing(new Error('no'))())
  expect(() => begin(first.jobs, first.owner, { run })).toThrow('no')
  expect(readdirSync(join(first.folder, 'jobs'))).toEqual([])
  const next = await first.restart()
  expect([idsOf(next), begin(next.jobs, next.owner).id]).toEqual([[], 'bash-2'])
})

test('a job that a run starts has an id and a record of its own', () => {
  const first = host()
  const job = createFakeJob({ owner: first.owner, label: 'outer' })
  first.jobs.start({ ...job, run: () => (begin(first.jobs, first.owner, { label: 'inner' }), job.run()) })
  const { jobs, owner } = first.crash()
  expect(jobs.list(owner).map(({ id, label }) => `${id} ${label}`)).toEqual(['bash-1 outer', 'bash-2 inner'])
})

test('a run that replaces its own owner is not taken for a lost job', () => {
  const { jobs, owner } = host()
  const onDone = vi.fn()
  jobs.onJobDone(onDone)
  const job = createFakeJob({ owner })
  let successor
  jobs.start({ ...job, run: () => ((successor = jobs.createOwner('alice')), job.run()) })
  expect([jobs.list(successor), onDone.mock.calls]).toMatchObject([[{ status: 'running' }], []])
})

test("a producer's folder goes when its job ends", async () => {
  const { jobs, owner, store } = host()
  const { id, settle } = begin(jobs, owner)
  mkdirSync(store.folderOf(id), { recursive: true })
  writeFileSync(join(store.folderOf(id), 'scratch'), '')
  await settle()
  expect(readdirSync(dirname(store.folderOf(id)))).toEqual([])
})

test('retention removes records and output from disk, also when a later host has a lower cap', async () => {
  const first = host(undefined, { maxFinishedJobsPerOwner: 3 })
  for (let count = 1; count <= 5; count++) {
    const { id, log, settle } = streaming(first)
    log.write('text')
    await settle()
    if (count !== 3) first.jobs.acknowledge(id, first.owner)
  }
  const onDisk = ({ store, folder }) => [
    store.jobsOf('alice').length,
    readdirSync(join(folder, 'jobs')).length,
  ]
  expect(onDisk(first)).toEqual([3, 3])
  const next = await first.restart({ maxFinishedJobsPerOwner: 1 })
  expect([idsOf(next), onDisk(next), next.warnings]).toEqual([['bash-3'], [1, 1], []])
})

test('a store serves one registry, and a path is not a store', () => {
  const { store, folder } = host()
  expect(() => createJobRegistry({ store })).toThrow(refusal('invalid-argument', 'already been given'))
  expect(() => createJobRegistry({ store: folder })).toThrow(refusal('invalid-argument', 'openSqliteStore'))
})
