import { expect, test, vi } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { fromJob, fromOwner, fromRegistry, ownerOf, registryOf } from 'xstate-jobs'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { flush } from '../../support/core.js'
import { runHost } from '../../support/processes.js'
import { persist, run } from '../embedding/support.js'
import { host, outliving, stateFolder } from './store-support.js'
import { begin, refusal, throwing } from './support.js'

const registry = ({ system }) => system.get('jobs')

/** A machine with a stored registry, and alice in its first state. `heard` has the endings that it was sent. */
function embedded(folder, work, options = {}) {
  const heard = []
  const store = openSqliteStore(folder, { producers: [work] })
  const job = fromJob(({ system }) => ({ ...work.job, owner: ownerOf(system.get('alice')) }), { registry })
  const machine = createMachine({
    invoke: { src: 'jobs', systemId: 'jobs' },
    initial: 'serving',
    on: {
      crash: { actions: throwing(new Error('crashed')) },
      'job.detached': { actions: ({ event }) => heard.push(event) },
      'job.done': { actions: ({ event }) => heard.push(event) },
    },
    states: {
      serving: {
        invoke: { src: 'alice', systemId: 'alice', input: { id: 'alice' } },
        on: { leave: 'left', finish: 'finished' },
        initial: 'idle',
        states: {
          idle: { on: { work: 'working' } },
          working: { invoke: { src: 'job', onError: { actions: ({ event }) => heard.push(event.error) } } },
        },
      },
      left: {},
      finished: { type: 'final' },
    },
  }).provide({ actors: { jobs: fromRegistry({ store }), alice: fromOwner(registry), job } })
  const actor = run(machine, options)
  actor.subscribe({ error() {} })
  const jobs = registryOf(actor.system.get('jobs'))
  const start = () => actor.system.get('alice').send({ type: 'job.start', job: work.job, tag: 'mine' })
  const end = (type = 'stop') => (type === 'stop' ? actor.stop() : actor.send({ type }), flush())
  return { actor, jobs, heard, start, end }
}

test.each(['stop', 'finish', 'crash'])(
  'persistent work survives when the parent comes to a %s',
  async (type) => {
    const [folder, work] = [stateFolder(), outliving()]
    const { actor, start, end } = embedded(folder, work)
    start()
    expect(work.hold.folder).toContain(folder)
    await end(type)
    expect(actor.getSnapshot().status).toBe({ stop: 'stopped', finish: 'done', crash: 'error' }[type])
    const { jobs, owner } = host(folder, { producers: [work] })
    expect(jobs.list(owner)).toMatchObject([{ status: 'running', reported: false }])
    expect(work.calls).toEqual(['run', 'commit', 'detach', 'reattach 7'])
  },
)

test('persistent work that was invoked for an owner survives when the parent stops', async () => {
  const [folder, work] = [stateFolder(), outliving()]
  const { actor, end, heard } = embedded(folder, work)
  actor.send({ type: 'work' })
  await end()
  expect(heard).toEqual([])
  const { jobs, owner } = host(folder, { producers: [work] })
  expect(jobs.list(owner)).toMatchObject([{ status: 'running', reported: false }])
})

test('a machine is told when a shutdown lets go of its persistent work', async () => {
  const { actor, jobs, heard, start } = embedded(stateFolder(), outliving())
  start()
  actor.send({ type: 'work' })
  await jobs.dispose()
  expect(heard).toMatchObject([
    { type: 'job.detached', tag: 'mine', snapshot: { id: 'bash-1', status: 'running' } },
    refusal('closed', 'bash-2 goes on without this host'),
  ])
})

test("the next host has the jobs as early as the registry's onDone", async () => {
  const folder = stateFolder()
  const reopen = vi.fn(() => host(folder).jobs.list())
  const src = fromRegistry({ store: openSqliteStore(folder) })
  const actor = run(createMachine({ invoke: { src, systemId: 'jobs', onDone: { actions: reopen } } }))
  const jobs = registryOf(actor.system.get('jobs'))
  jobs.attachController('test')
  await begin(jobs).settle()
  actor.system.get('jobs').send({ type: 'close' })
  await flush()
  expect(reopen.mock.results).toMatchObject([{ value: [{ id: 'bash-1' }] }])
})

test('a restored machine is told that another host holds its job, and not that the job is lost', async () => {
  const [folder, work] = [stateFolder(), outliving()]
  const first = embedded(folder, work)
  first.actor.send({ type: 'work' })
  const { heard } = embedded(folder, work, { snapshot: persist(first.actor) })
  await flush()
  expect(heard).toEqual([refusal('restored', 'another host holds it')])
})

test("leaving the owner's state while the registry goes on ends its jobs for good", async () => {
  const [folder, work] = [stateFolder(), outliving()]
  const { start, end } = embedded(folder, work)
  start()
  await end('leave')
  expect(work.calls).toEqual(['run', 'commit', 'cancel'])
  work.hold.settle({ status: 'killed' })
  await end()
  expect(host(folder).store.ownerIds()).toEqual([])
})

test('a restored machine hears once how its stored job really ends, and reuses no id', async () => {
  const [folder, work] = [stateFolder(), outliving()]
  const first = embedded(folder, work)
  first.start()
  const snapshot = persist(first.actor)
  work.hold.log.write('one\n')
  await begin(first.jobs, ownerOf(first.actor.system.get('alice'))).settle()
  await first.end()

  const { actor, jobs, heard } = embedded(folder, work, { snapshot })
  expect(heard).toEqual([])
  work.hold.log.write('two\n')
  work.hold.settle({ status: 'completed' })
  await flush()
  expect(heard).toMatchObject([{ tag: 'mine', output: 'one\ntwo\n', snapshot: { status: 'completed' } }])
  const { id, settle } = begin(jobs, ownerOf(actor.system.get('alice')))
  await settle()
  expect(id).toBe('bash-3')
})

test('a snapshot that is restored over an empty store reuses no id', async () => {
  const before = run(fromRegistry())
  registryOf(before).attachController('test')
  await begin(registryOf(before)).settle()
  const store = openSqliteStore(stateFolder())
  const jobs = registryOf(createActor(fromRegistry({ store }), { snapshot: persist(before) }).start())
  jobs.attachController('test')
  const { id, settle } = begin(jobs)
  await settle()
  await jobs.dispose()
  expect(id).toBe('bash-2')
})

test("an owner with a generated id never inherits the jobs of an earlier process's", async () => {
  const source = `
    import { createActor } from 'xstate'
    import { createJobRegistry, fromOwner, ownerOf } from 'xstate-jobs'
    console.log(ownerOf(createActor(fromOwner(createJobRegistry())).start()).id)`
  const [one, other] = await Promise.all([runHost(source).ended, runHost(source).ended])
  expect([one.exitCode, other.exitCode]).toEqual([0, 0])
  expect(one.output).not.toBe(other.output)
})
