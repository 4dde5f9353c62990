import { existsSync, readFileSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { visitStateFolder } from '../../../../adapters/stores/sqlite/visitor.js'
import { host, outliving, stateFolder } from '../../../actors/registry/store-support.js'
import { begin } from '../../../actors/registry/support.js'
import { awaitFile, patienceMs } from '../../../support/processes.js'
import { filesUnder, setUpState } from '../../producers/shell/persistent-support.js'

function visit(folder) {
  const store = visitStateFolder(folder)
  const jobs = createJobRegistry({ store })
  onTestFinished(() => jobs.dispose())
  const owners = store.ownerIds().map((id) => jobs.createOwner(id))
  return { jobs, owners, owner: owners[0] }
}

/** A folder with a persistent command that has printed `ready`, and no host. */
async function leftRunning(rest) {
  const world = setUpState()
  const { jobs, start, printed } = world.open()
  await printed(start(`echo ready; ${rest}`), 'ready')
  await jobs.dispose()
  return world
}

test('a visitor reads the jobs that no host holds, and changes no file', async () => {
  const { folder, jobs, owner, store } = host()
  await begin(jobs, owner).settle({ status: 'completed', output: 'result' })
  expect([store.folder, visit(folder).owners]).toEqual([folder, []])
  await jobs.dispose()

  const contents = () =>
    filesUnder(folder).flatMap((file) => (file.endsWith('-shm') ? [] : [[file, readFileSync(file, 'hex')]]))
  const before = contents()
  const visitor = visit(folder)
  expect(visitor.jobs.read('bash-1', visitor.owner).text).toBe('result')
  await visitor.owner.dispose()
  await visitor.jobs.dispose()
  expect(contents()).toEqual(before)
})

test('a visitor makes no folder', () => {
  const folder = stateFolder()
  expect([visit(folder).owners, existsSync(folder)]).toEqual([[], false])
})

test("a job that a visitor stopped ends with that reason, and its owner's notice is still owed", async () => {
  const { state, open, allGone } = await leftRunning('sleep 300')
  const visitor = visit(state)
  expect(visitor.jobs.read('bash-1', visitor.owner).text).toBe('ready\n')
  visitor.jobs.interrupt('bash-1', visitor.owner, 'stopped by a person')
  const ending = { status: 'killed', detail: expect.stringContaining('stopped by a person') }
  expect(await visitor.jobs.wait('bash-1', patienceMs, visitor.owner)).toMatchObject(ending)
  await visitor.jobs.dispose()
  await allGone()

  const { jobs, owner } = open()
  await jobs.watch('bash-1', patienceMs, owner)
  expect(jobs.openNotices(owner).take()).toMatchObject([ending])
  expect(jobs.read('bash-1', owner).text).toBe('ready\n')
})

test('a visitor leaves a job running, and sees its real ending when a host takes it over', async () => {
  const { state, open, touch } = await leftRunning(`${awaitFile('go')}; echo last; exit 3`)
  await visit(state).jobs.dispose()
  const { jobs, owner } = visit(state)
  const { settled } = open()
  touch('go')
  const ending = { status: 'completed', detail: 'exit code: 3' }
  expect(await settled()).toMatchObject(ending)
  expect(await jobs.wait('bash-1', patienceMs, owner)).toMatchObject(ending)
  expect(jobs.read('bash-1', owner).text).toBe('ready\nlast\n')
})

test("another producer's job is shown as it was stored, and cannot be stopped", async () => {
  const work = outliving()
  const first = host(undefined, { producers: [work] })
  first.jobs.start({ ...work.job, owner: first.owner })
  await first.jobs.dispose()
  const { jobs, owner } = visit(first.folder)
  expect(() => jobs.interrupt('bash-1', owner)).toThrow('only a host that has the producer hand')
  expect(jobs.get('bash-1', owner).status).toBe('running')
})
