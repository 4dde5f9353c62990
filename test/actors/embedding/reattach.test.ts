import { getShortestPaths } from '@xstate/graph'
import { expect, test, vi } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { fromJob, fromOwner, fromRegistry } from 'xstate-jobs'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { createFakeJob, createJobDoneEvent } from 'xstate-jobs/testing'
import { flush } from '../../support/core.js'
import { eventually } from '../../support/processes.js'
import { host, outliving, stateFolder } from '../registry/store-support.js'
import { refusal, throwing } from '../registry/support.js'
import { invoking, persist, run } from './support.js'

const runs = (work) => work.calls.filter((call) => call === 'run').length

/** Saves a machine whose job is running, and loses its host without a word. */
async function crashed(logicFor, begin?) {
  const work = outliving()
  const first = host(stateFolder(), { producers: [work] })
  const before = invoking(logicFor(first, work))
  await begin?.({ ...before, work })
  return { work, snapshot: persist(before.parent), next: first.crash() }
}

const generated = ({ jobs }, work) => fromJob(() => work.job, { registry: jobs, watch: { step: 'step' } })
const declared = ({ jobs, owner }, work) => fromJob(() => ({ ...work.job, owner }), { registry: jobs })

test.each(Object.entries({ generated, declared }))(
  'a restored fromJob gives the real ending of a job with a %s owner',
  async (_, logicFor) => {
    const { work, snapshot, next } = await crashed(logicFor)
    const { heard, child } = invoking(logicFor(next, work), { snapshot })
    expect([heard, child().getSnapshot().context.job.status]).toEqual([[], 'running'])
    work.hold.log.write('deployed')
    work.hold.settle({ status: 'completed' })
    await eventually(() => heard).toMatchObject([
      { output: { output: 'deployed', snapshot: { id: 'bash-1', status: 'completed' } } },
    ])
    await flush()
    expect([runs(work), next.jobs.owners()]).toEqual([1, [next.owner]])
  },
)

test.each(Object.entries({ generated, declared }))(
  'leaving the state kills a re-attached job with a %s owner',
  async (_, logicFor) => {
    const { work, snapshot, next } = await crashed(logicFor)
    invoking(logicFor(next, work), { snapshot }).parent.send({ type: 'leave' })
    expect(work.calls.slice(-2)).toEqual(['reattach 7', 'cancel'])
  },
)

test('matching goes on after the last line that was told', async () => {
  const { work, snapshot, next } = await crashed(generated, async ({ work: { hold }, heard }) => {
    hold.log.write('step 1\n')
    await eventually(() => heard).toHaveLength(1)
  })
  const { heard } = invoking(generated(next, work), { snapshot })
  work.hold.log.write('step 2\n')
  await eventually(() => heard.map(({ line }) => line)).toEqual(['step 2'])
  expect(next.jobs.peek('bash-1', next.jobs.owners()[1]).text).toBe('step 1\nstep 2\n')
})

test('a snapshot of release 300d3f5 finds its job too', async () => {
  const { work, snapshot, next } = await crashed(generated)
  const { context } = snapshot.children.job.snapshot
  snapshot.children.job.snapshot.context = { job: context.job }
  const { child } = invoking(generated(next, work), { snapshot })
  expect(child().getSnapshot()).toMatchObject({
    status: 'active',
    context: { tail: '', job: { status: 'running' } },
  })
})

test('a restored fromOwner finds the jobs of its generated id', async () => {
  const start = ({ child, work }) => child().send({ type: 'job.start', job: work.job, tag: 'deploy' })
  const { work, snapshot, next } = await crashed(({ jobs }) => fromOwner(jobs), start)
  const { heard, child } = invoking(fromOwner(next.jobs), { snapshot })
  child().send({ type: 'job.kill', tag: 'deploy' })
  work.hold.settle({ status: 'killed' })
  await flush()
  expect(heard).toMatchObject([{ type: 'job.done', tag: 'deploy', snapshot: { status: 'killed' } }])
})

test.each([
  ['its registry is found by its input', ({ input }) => input.jobs, 'jobs'],
  ['its owner has not been made', undefined, 'create its owner bob'],
])('a persistent job is an error, and not lost, when %s', async (_, find, message) => {
  const ofBob = ({ jobs }, work) => declared({ jobs, owner: jobs.createOwner('bob') }, work)
  const { work, snapshot, next } = await crashed(ofBob)
  const registry = find ?? next.jobs
  const { heard } = invoking(
    fromJob(() => work.job, { registry }),
    { snapshot },
  )
  expect(heard).toMatchObject([{ error: refusal('restored', message) }])
  expect(heard[0].error.message).toContain('bash-1 may still be running')
})

test('a job that could not be found is looked for again from a snapshot taken afterwards', async () => {
  const { work, snapshot, next } = await crashed(generated)
  const blind = createActor(
    fromJob(() => work.job),
    { snapshot: snapshot.children.job.snapshot },
  )
  blind.subscribe({ error() {} })
  expect(blind.start().getSnapshot().error).toEqual(refusal('restored'))
  const found = run(generated(next, work), { snapshot: persist(blind) })
  expect(found.getSnapshot()).toMatchObject({ status: 'active', context: { job: { status: 'running' } } })
})

test('a job that a shutdown let go of is found from a snapshot taken afterwards', async () => {
  const work = outliving()
  const first = host(stateFolder(), { producers: [work] })
  const actor = run(generated(first, work))
  const error = vi.fn()
  actor.subscribe({ error })
  const next = await first.restart()
  await eventually(() => error.mock.calls).toEqual([[refusal('closed')]])
  expect(run(generated(next, work), { snapshot: persist(actor) }).getSnapshot().status).toBe('active')
})

function storing(store) {
  return createMachine({
    context: ({ input }) => ({ folder: input }),
    invoke: { id: 'jobs', src: 'jobs', input: ({ context }) => context.folder },
    initial: 'working',
    states: { working: { invoke: { id: 'job', src: 'job', onDone: 'over', onError: 'over' } }, over: {} },
  }).provide({ actors: { jobs: fromRegistry({ store }), job: fromJob(() => createFakeJob()) } })
}

test('one machine serves many actors, each with the store that its input names, also when restored', async () => {
  const store = vi.fn(({ input }) => openSqliteStore(input))
  const [machine, folders] = [storing(store), [stateFolder(), stateFolder()]]
  const [one] = folders.map((input) => run(machine, { input }))
  const snapshot = persist(one)
  one.stop()
  await flush()
  run(machine, { snapshot })
  expect(store.mock.calls).toEqual([...folders, folders[0]].map((input) => [{ input }]))
})

test('graph traversal and an actor that never starts open nothing', () => {
  const store = vi.fn()
  const paths = getShortestPaths(storing(store), { events: [createJobDoneEvent('job', { exitCode: 0 })] })
  createActor(storing(store))
  expect([paths.map(({ state }) => state.value), store.mock.calls]).toEqual([['working', 'over'], []])
})

test.each([
  [
    'is in use',
    (folder) =>
      (
        (held) => () =>
          held
      )(openSqliteStore(folder)),
    refusal('invalid-argument', 'a function'),
  ],
  [
    'cannot be opened',
    (folder) => vi.fn(() => openSqliteStore('/dev/null/state')).mockReturnValueOnce(openSqliteStore(folder)),
    refusal('storage-failed'),
  ],
])('a restored registry whose store %s is an error that its parent sees', (_, opener, error) => {
  const machine = storing(opener(stateFolder()))
  const restored = createActor(machine, { snapshot: persist(run(machine)) })
  const observer = { error: vi.fn() }
  restored.subscribe(observer)
  restored.start()
  expect(observer.error.mock.calls).toEqual([[error]])
})

test.each(['stop', 'crash'])(
  'at a %s of the whole tree, no machine in it hears of the shutdown',
  async (type) => {
    const [work, heard] = [outliving(), vi.fn()]
    const job = fromJob(() => work.job, { registry: ({ system }) => system.get('jobs') })
    const root = run(
      createMachine({
        invoke: [
          { systemId: 'jobs', src: fromRegistry({ store: () => openSqliteStore(stateFolder()) }) },
          { src: createMachine({ invoke: { src: job, onError: { actions: heard } } }) },
        ],
        on: { crash: { actions: throwing('boom') } },
      }),
    )
    root.subscribe({ error() {} })
    if (type === 'stop') root.stop()
    else root.send({ type })
    await flush()
    expect([work.calls, heard.mock.calls]).toEqual([['run', 'commit', 'detach'], []])
  },
)
