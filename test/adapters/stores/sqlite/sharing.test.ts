import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { visitStateFolder } from '../../../../adapters/stores/sqlite/visitor.js'
import { host, outliving, stateFolder, streaming } from '../../../actors/registry/store-support.js'
import { begin } from '../../../actors/registry/support.js'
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

test('the jobs of a host that leaves go to one running host, with their output and notices', async () => {
  const work = outliving()
  const leaving = host(undefined, { producers: [work] })
  const others = [1, 2].map(() => host(leaving.folder, { producers: [work] }))
  const heard = others.map(({ jobs, owner }) => {
    const [changes, notices] = [[], jobs.openNotices(owner)]
    jobs.onChange(({ type, snapshot }) => changes.push(`${snapshot.id} ${type}`))
    return { changes, notices }
  })
  streaming(leaving).log.write('so far')
  leaving.jobs.start({ ...work.job, owner: leaving.owner })
  await leaving.jobs.dispose()

  await eventually(() => others.flatMap(idsOf)).toEqual(['bash-1', 'bash-2'])
  const heir = others.findIndex((other) => idsOf(other).length > 0)
  expect(heard[heir].changes).toEqual(['bash-2 started', 'bash-1 ended'])
  expect(heard[heir].notices.take()).toMatchObject([{ id: 'bash-1', status: 'killed' }])
  expect(others[heir].jobs.read('bash-1', others[heir].owner).text).toBe('so far')
  expect([others[1 - heir].store.jobsOf('alice'), idsOf(host(leaving.folder))]).toEqual([[], []])
  expect(work.calls).toEqual(['run', 'commit', 'detach', 'reattach 7'])
})

test('a host takes over unowned jobs, but not those of an owner or a producer that it lacks', async () => {
  const work = outliving()
  const leaving = host(undefined, { producers: [work] })
  leaving.jobs.start({ ...work.job, owner: leaving.owner })
  await begin(leaving.jobs, leaving.jobs.createOwner('bob')).settle()
  await begin(leaving.jobs).settle()
  const staying = host(leaving.folder)
  await leaving.jobs.dispose()
  await eventually(() => idsOf(staying)).toEqual(['bash-3'])
  const next = host(leaving.folder, { producers: [work] })
  expect([idsOf(next), next.jobs.list(next.jobs.createOwner('bob'))]).toMatchObject([
    ['bash-1'],
    [{ id: 'bash-2' }],
  ])
})

test('a host that is alone sets no timer, and still learns of one that comes and is killed', async () => {
  const timers = vi.spyOn(globalThis, 'setTimeout')
  onTestFinished(() => timers.mockRestore())
  const staying = host()
  expect(timers).not.toHaveBeenCalled()
  await elsewhere(staying.folder, "start(); process.kill(process.pid, 'SIGKILL')").ended
  await eventually(() => staying.jobs.list(staying.owner)).toMatchObject([{ detail: 'lost in a restart' }])
  expect(readdirSync(join(staying.folder, 'hosts'))).toHaveLength(1)
})

test('a frozen host keeps its jobs until it dies', async () => {
  const folder = stateFolder()
  const { child, printed } = elsewhere(folder, 'console.log(start())')
  await printed('bash-1')
  child.kill('SIGSTOP')
  await eventually(() => stateOf(child.pid)).toBe('T')
  const other = host(folder)
  expect(idsOf(other)).toEqual([])
  child.kill('SIGKILL')
  await eventually(() => idsOf(other)).toEqual(['bash-1'])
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
  const { folder, jobs, owner, warnings } = staying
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

  thaw()
  await eventually(() => idsOf(staying)).toEqual(ids)
  expect(
    jobs
      .openNotices(owner)
      .take()
      .map((job) => job.id),
  ).toEqual([id, theirs[1].id])
  const next = await staying.restart()
  expect([new Set(idsOf(next)), next.store.ownerIds(), warnings]).toEqual([new Set(ids), ['alice'], []])
  expect([next.jobs.read(id, next.owner).text, begin(next.jobs, next.owner).id]).toEqual([
    'meanwhile',
    'bash-5',
  ])
  expect(readdirSync(join(folder, 'hosts'))).toHaveLength(1)
})
