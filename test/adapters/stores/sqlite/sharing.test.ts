import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { visitStateFolder } from '../../../../adapters/stores/sqlite/visitor.js'
import { host, outliving, stateFolder, streaming } from '../../../actors/registry/store-support.js'
import { begin, refusal } from '../../../actors/registry/support.js'
import { eventually, runHost, stateOf } from '../../../support/processes.js'
import { holdMidWrite } from './support.js'

const idsOf = ({ jobs, owner }) => jobs.list(owner).map(({ id }) => id)

/** A host in a process of its own, with alice. `start` begins a job that never ends, and `finish` one that does. */
const elsewhere = (folder, body) =>
  runHost(`
    import { createJobRegistry } from 'xstate-jobs'
    import { openSqliteStore } from 'xstate-jobs/sqlite'
    const jobs = createJobRegistry({ store: openSqliteStore(${JSON.stringify(folder)}) })
    jobs.attachController('test')
    const owner = jobs.createOwner('alice')
    const start = (done = new Promise(() => {})) =>
      jobs.start({ kind: 'bash', label: 'theirs', owner, run: () => ({ cancel() {}, done }) })
    const finish = () => jobs.wait(start(Promise.resolve({ status: 'completed' })), 20_000, owner)
    process.stdin.resume()
    ${body}`)

test('live hosts with one owner id keep their own jobs and notices, and share no id', async () => {
  const first = host()
  await begin(first.jobs, first.owner).settle()
  const second = host(first.folder)
  await begin(second.jobs, second.owner).settle()
  await begin(first.jobs, first.owner).settle()
  expect([idsOf(first), idsOf(second)]).toEqual([['bash-1', 'bash-3'], ['bash-2']])
  expect(second.jobs.openNotices(second.owner).take()).toMatchObject([{ id: 'bash-2' }])
  await second.owner.dispose()
  const third = await first.restart()
  expect([idsOf(third), begin(third.jobs, third.owner).id]).toEqual([['bash-1', 'bash-3'], 'bash-4'])
})

test('the jobs of a host that leaves go to the next that creates their owner, with their output and notices', async () => {
  const work = outliving()
  const leaving = host(undefined, { producers: [work] })
  const staying = host(leaving.folder, { producers: [work] })
  streaming(leaving).log.write('so far')
  leaving.jobs.start({ ...work.job, owner: leaving.owner })
  await leaving.jobs.dispose()

  const next = host(leaving.folder, { producers: [work] })
  expect([idsOf(staying), idsOf(next)]).toEqual([[], ['bash-1', 'bash-2']])
  expect(next.jobs.openNotices(next.owner).take()).toMatchObject([{ id: 'bash-1', status: 'killed' }])
  expect(next.jobs.read('bash-1', next.owner).text).toBe('so far')
  expect([staying.store.jobsOf('alice'), idsOf(host(leaving.folder))]).toEqual([[], []])
  expect(work.calls).toEqual(['run', 'commit', 'detach', 'reattach 7'])
})

test('a running host that creates an owner gets its jobs, but not those of a producer that it lacks', async () => {
  const work = outliving()
  const leaving = host(undefined, { producers: [work] })
  const bob = leaving.jobs.createOwner('bob')
  leaving.jobs.start({ ...work.job, owner: bob })
  await begin(leaving.jobs, bob).settle()
  await begin(leaving.jobs).settle()
  const { jobs } = host(leaving.folder)
  await leaving.jobs.dispose()
  expect(idsOf({ jobs, owner: jobs.createOwner('bob') })).toEqual(['bash-2'])
  const next = host(leaving.folder, { producers: [work] }).jobs
  expect(idsOf({ jobs: next, owner: next.createOwner('bob') }).sort()).toEqual(['bash-1', 'bash-3'])
})

test('a running host takes nothing from one that is killed, however long it runs', async () => {
  const folder = stateFolder()
  const { child, printed, ended } = elsewhere(folder, 'console.log(start())')
  await printed('bash-1')
  vi.useFakeTimers({ toFake: ['setTimeout'] })
  onTestFinished(() => void vi.useRealTimers())
  const staying = host(folder)
  child.kill('SIGKILL')
  await ended
  vi.advanceTimersByTime(60_000)
  expect(idsOf(staying)).toEqual([])
  const next = host(folder)
  expect(next.jobs.list(next.owner)).toMatchObject([{ detail: 'lost in a restart' }])
  expect(readdirSync(join(folder, 'hosts'))).toHaveLength(2)
})

test('a frozen host keeps its jobs until it dies', async () => {
  const folder = stateFolder()
  const { child, printed, ended } = elsewhere(folder, 'console.log(start())')
  await printed('bash-1')
  child.kill('SIGSTOP')
  await eventually(() => stateOf(child.pid)).toBe('T')
  expect(idsOf(host(folder))).toEqual([])
  child.kill('SIGKILL')
  await ended
  expect(idsOf(host(folder))).toEqual(['bash-1'])
})

test('hosts that open a new folder together, and start jobs together, share no id', async () => {
  const folder = stateFolder()
  const body = 'for (let n = 0; n < 30; n++) console.log((await finish()).id); process.exit()'
  const ended = await Promise.all([1, 2, 3].map(() => elsewhere(folder, body).ended))
  const ids = ended.flatMap(({ output }) => output.trim().split('\n'))
  expect([ids.filter((id) => !/^bash-\d+$/.test(id)), new Set(ids).size]).toEqual([[], 90])
  expect(idsOf(host(folder)).sort()).toEqual(ids.sort())
})

test('while a host is frozen in the middle of a write, others open, work and die, and nothing is lost', async () => {
  const staying = host()
  const { folder, jobs, warnings } = staying
  const thaw = holdMidWrite(folder)
  const dying = elsewhere(folder, "await finish(); start(); process.kill(process.pid, 'SIGKILL')")
  const { id, log, settle } = streaming(staying)
  log.write('meanwhile')
  await settle()
  const bob = jobs.createOwner('bob')
  const removed = begin(jobs, bob)
  await removed.settle()
  await bob.dispose()
  expect([await dying.ended, jobs.list(jobs.createOwner('bob'))]).toMatchObject([{ output: '' }, []])
  const visitor = visitStateFolder(folder)
  const theirs = visitor.jobsOf('alice')
  visitor.close()
  expect(theirs).toMatchObject([{ status: 'completed', reported: true }, { status: 'running' }])
  const ids = [id, ...theirs.map((job) => job.id)]
  expect(new Set([...ids, removed.id]).size).toBe(4)

  // To start without them would be to call them unknown.
  expect(() => host(folder)).toThrow(refusal('storage-failed', 'another host has stalled'))

  thaw()
  const next = await staying.restart()
  const notices = next.jobs.openNotices(next.owner).take()
  expect(new Set(notices.map((job) => job.id))).toEqual(new Set([id, theirs[1].id]))
  expect([new Set(idsOf(next)), next.store.ownerIds(), warnings]).toEqual([new Set(ids), ['alice'], []])
  expect([next.jobs.read(id, next.owner).text, begin(next.jobs, next.owner).id]).toEqual([
    'meanwhile',
    'bash-5',
  ])
  expect(readdirSync(join(folder, 'hosts')).filter((name) => !name.endsWith('.lock'))).toEqual([])
})
