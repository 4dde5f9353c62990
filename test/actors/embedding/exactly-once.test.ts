import { describe, expect, test } from 'vitest'
import { assign, createMachine, sendTo } from 'xstate'
import { fromJob, fromJobs, waitForJobs } from 'xstate-jobs'
import { flush, setUp } from '../../support/core.js'
import { eventually } from '../../support/processes.js'
import { host, stateFolder } from '../registry/store-support.js'
import { refusal } from '../registry/support.js'
import { durable, lastingWork, registry } from './durable.js'
import { invoking, persist } from './support.js'

const chart = (states, more?) => () =>
  createMachine({
    invoke: { src: 'jobs', id: 'jobs', systemId: 'jobs' },
    initial: Object.keys(states)[0],
    states: { ...states, over: { type: 'final' } },
    ...more,
  })
const step = (input, onDone, onError?) => ({ invoke: { src: 'step', input, onDone, onError } })

const release = chart({ building: step('build', 'deploying'), deploying: step('deploy', 'over') })

describe('a machine that is restored from an older snapshot', () => {
  test('takes up the jobs that it had started since, ended or running, however often that happens', async () => {
    const { held, runs, first, crash } = durable(release)
    await held.build.exit(0)
    const { value } = crash(first).crash(first)
    await eventually(value).toBe('deploying')
    await held.deploy.exit(0)
    expect([value(), runs]).toEqual(['over', ['build', 'deploy']])
  })

  test('starts nothing while the earlier host is still there, and takes up its jobs once it has gone', async () => {
    const errors = []
    const waiting = chart({
      deploying: step('deploy', 'over', {
        target: 'refused',
        actions: ({ event }) => errors.push(event.error),
      }),
      refused: { on: { again: 'deploying' } },
    })
    const work = lastingWork()
    const earlier = durable(waiting, { work })
    const { actor, value } = durable(waiting, { work, folder: earlier.folder, snapshot: earlier.first })
    await flush()
    expect(work.runs).toEqual(['deploy'])
    expect(errors).toEqual([refusal('restored', 'another host is still running this machine')])

    earlier.actor.stop()
    await waitForJobs(earlier.actor)
    actor.send({ type: 'again' })
    await work.held.deploy.exit(0)
    expect([value(), work.runs]).toEqual(['over', ['deploy']])
  })

  test('runs nothing again even if it had finished', async () => {
    const { held, runs, first, crash } = durable(release)
    await held.build.exit(0)
    await held.deploy.exit(0)
    await eventually(crash(first).value).toBe('over')
    expect(runs).toEqual(['build', 'deploy'])
  })

  test('repeats no attempt that it had made, and still makes the next', async () => {
    const retry = {
      target: 'trying',
      reenter: true,
      actions: assign(({ context }) => ({ n: context.n + 1 })),
    }
    const retrying = chart({ trying: step('flaky', 'over', retry) }, { context: { n: 0 } })
    const { held, runs, first, crash } = durable(retrying)
    await held.flaky.exit(1)
    await held.flaky.exit(1)
    const { actor } = crash(first)
    await eventually(() => actor.getSnapshot().context.n).toBe(2)
    expect(runs).toHaveLength(3)
    await held.flaky.exit(1)
    expect(runs).toHaveLength(4)
  })

  test('takes the path that it took before, when two jobs raced', async () => {
    const invoke = ['slow', 'fast'].map((input) => step(input, `${input}Won`).invoke)
    const { held, first, crash } = durable(chart({ racing: { invoke }, slowWon: {}, fastWon: {} }))
    await held.fast.exit(0)
    await eventually(crash(first).value).toBe('fastWon')
  })

  test('is told that a job had been ready, though it has since been stopped', async () => {
    const serving = {
      invoke: { src: 'server' },
      initial: 'starting',
      states: { starting: { on: { 'job.ready': 'testing' } }, testing: step('e2e', '#(machine).over') },
    }
    const actors = ({ job }) => ({
      server: fromJob(() => job('server'), { registry, ready: { pattern: 'up' } }),
    })
    const { held, runs, first, crash } = durable(chart({ serving }), { actors })
    held.server.write('up\n')
    await eventually(() => runs).toContain('e2e')
    await held.e2e.exit(0)
    const next = crash(first)
    await eventually(next.crash().value).toBe('over')
    expect(runs).toEqual(['server', 'e2e'])
  })

  test('stops, as it finishes, a persistent job that it never came back to', async () => {
    const choosing = chart({
      idle: { on: { serve: 'serving', quit: 'over' } },
      serving: step('server', 'over'),
    })
    const { actor, held, first, crash } = durable(choosing)
    actor.send({ type: 'serve' })
    const next = crash(first)
    expect(held.server.cancels).toEqual([])
    next.actor.send({ type: 'quit' })
    await eventually(() => held.server.cancels).toEqual(['its machine has ended'])
  })
})

test('re-entering a state after a restore runs its job again', async () => {
  const again = { on: { again: { target: 'working', reenter: true } } }
  const { runs, crash } = durable(chart({ working: { ...step('work', 'over'), ...again } }))
  crash().actor.send({ type: 'again' })
  await eventually(() => runs).toEqual(['work', 'work'])
})

test('a fresh machine on the same folder is a new run', async () => {
  const work = lastingWork()
  const { folder, value } = durable(release, { work })
  await work.held.build.exit(0)
  await work.held.deploy.exit(0)
  expect(value()).toBe('over')
  durable(release, { work, folder })
  expect(work.runs).toEqual(['build', 'deploy', 'build'])
})

test('a machine that is stopped leaves its persistent job for the next host', async () => {
  const { actor, held } = durable(release)
  actor.stop()
  await flush()
  expect(held.build.cancels).toEqual([])
})

describe('a job.start that is sent on job.done', () => {
  const startNext = (work) =>
    sendTo('owner', ({ context: { done } }) => ({ type: 'job.start', job: work.job(`shard ${done}`) }))
  const count = assign(({ context }) => ({ done: context.done + 1 }))
  const sharding = (work) => {
    const on = {
      go: { actions: startNext(work) },
      'job.done': [
        { guard: ({ context }) => context.done === 24, target: 'over' },
        { actions: [count, startNext(work)] },
      ],
    }
    return chart({ working: { invoke: { id: 'owner', src: 'owner' }, on } }, { context: { done: 0 } })()
  }

  test.each([20, 24])(
    'is neither lost nor doubled by a restore from the snapshot at %d of 25',
    async (at) => {
      const { actor, held, runs, crash } = durable(sharding)
      let snapshot
      actor.subscribe(({ context }) => context.done === at && (snapshot ??= persist(actor)))
      actor.send({ type: 'go' })
      for (let shard = 0; shard < 24; shard++) await held[`shard ${shard}`].exit(0)
      const { value } = crash(snapshot)
      await held['shard 24'].exit(0)
      await eventually(value).toBe('over')
      expect(runs).toHaveLength(25)
    },
  )
})

describe('a snapshot that is saved just after a restore', () => {
  const neverStarted = { status: 'failed', data: { neverStarted: true } }

  test.each([
    ['step', 'deploy'],
    ['steps', ['deploy']],
  ])('still has %s start a job that proves never to have begun', async (src, input) => {
    const { held, runs, first, crash } = durable(
      chart({ working: { invoke: { src, input, onDone: 'over' } } }),
    )
    const { value } = crash(first).crash()
    await held.deploy.settle(neverStarted)
    expect(runs).toHaveLength(2)
    await held.deploy.exit(0)
    expect(value()).toBe('over')
  })

  test('still has fromJobs stop at a failure that it had yet to hear of', async () => {
    const invoke = { src: 'steps', input: ['a', 'b', 'c'], onError: 'over' }
    const { held, runs, first, crash } = durable(chart({ working: { invoke } }))
    await held.a.exit(1)
    await eventually(crash(first).crash().value).toBe('over')
    expect(runs).toEqual(['a', 'b'])
  })
})

test.each([
  ['is done', { src: 'steps', input: [], onDone: 'over' }],
  ['is refused', { src: 'step', input: '', onError: 'over' }],
])(
  'an invocation that %s as it starts still ends, from a snapshot taken before its parent heard',
  async (_, invoke) => {
    const { actor, crash } = durable(chart({ idle: { on: { go: 'working' } }, working: { invoke } }))
    const saved = []
    actor.subscribe(() => saved.push(persist(actor)))
    actor.send({ type: 'go' })
    expect(saved[0].value).toBe('working')
    await flush()
    expect(crash(saved[0]).value()).toBe('over')
  },
)

describe('fromJobs with a store', () => {
  const keep = assign(({ event }) => ({ results: event.output ?? event.error.results }))
  const end = { target: 'over', actions: keep }
  const batch = chart(
    { working: { invoke: { src: 'steps', input: ['a', 'b', 'c', 'd'], onDone: end, onError: end } } },
    { context: {} },
  )
  const finish = (job, text, code = 0) => (job.write(text), job.exit(code))

  test.each(['latest', 'first'])('goes on in the middle from its %s snapshot', async (which) => {
    const { held, runs, first, crash } = durable(batch)
    await finish(held.b, 'B')
    const { actor, value } = crash(which === 'first' ? first : undefined)
    await finish(held.a, 'A')
    await finish(held.c, 'C')
    await eventually(() => runs).toContain('d')
    await finish(held.d, 'D')
    await eventually(value).toBe('over')
    expect(actor.getSnapshot().context.results.map(({ output }) => output)).toEqual(['A', 'B', 'C', 'D'])
    expect(runs).toEqual(['a', 'b', 'c', 'd'])
  })

  test('fails again as it had, and starts none of the jobs that the failure cancelled', async () => {
    const { held, runs, first, crash } = durable(batch)
    await finish(held.b, 'B', 1)
    const { actor, value } = crash(first)
    await eventually(value).toBe('over')
    const statuses = actor.getSnapshot().context.results.map(({ snapshot }) => snapshot.status)
    expect([statuses, runs]).toEqual([
      ['killed', 'completed', 'killed', 'killed'],
      ['a', 'b'],
    ])
  })
})

describe.each([
  ['fromJob', (job, options) => fromJob(() => job, options)],
  ['fromJobs', (job, options) => fromJobs(() => [job], options)],
])('the key of %s', (_, from) => {
  function keyed(key = 'v1') {
    const work = lastingWork()
    const first = host(stateFolder(), { producers: [work] })
    const start = ({ jobs }, its = key) =>
      invoking(from(work.job('deploy'), { registry: jobs, key: () => its }))
    return { ...work, first, start }
  }

  test('takes up a running job on the next host, without a snapshot', async () => {
    const { first, start, held, runs } = keyed()
    start(first)
    const { heard } = start(first.crash())
    await held.deploy.exit(0)
    expect([runs, heard]).toMatchObject([['deploy'], [{ type: 'xstate.done.actor.job' }]])
  })

  test.each(['the same', 'the next'])("gives a new machine on %s host the job's ending", async (which) => {
    const { first, start, held, runs } = keyed()
    start(first)
    await held.deploy.exit(1)
    const { heard } = start(which === 'the same' ? first : first.crash())
    await eventually(() => heard).toMatchObject([{ error: { snapshot: { id: 'bash-1' } } }])
    expect(runs).toHaveLength(1)
  })

  test('runs again for a retry, and for another key', async () => {
    const { first, start, held, runs } = keyed()
    const { parent } = start(first)
    await held.deploy.exit(1)
    parent.send({ type: 'again' })
    start(first, 'v2')
    expect(runs).toHaveLength(3)
  })

  test('runs again for a retry after a restore', async () => {
    const work = lastingWork()
    const first = host(stateFolder(), { producers: [work] })
    const logic = ({ jobs }) => from(work.job('deploy'), { registry: jobs, key: 'v1' })
    const snapshot = persist(invoking(logic(first)).parent)
    const { parent } = invoking(logic(first.crash()), { snapshot })
    await work.held.deploy.exit(1)
    parent.send({ type: 'again' })
    expect(work.runs).toHaveLength(2)
  })

  test('is refused without a store', () => {
    const { heard } = keyed().start(setUp())
    expect(heard).toMatchObject([
      { error: refusal('unsupported', 'a key needs a registry that has a store') },
    ])
  })
})
