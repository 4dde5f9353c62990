import { expect, onTestFinished, test, vi } from 'vitest'
import { createMachine, sendTo, spawnChild } from 'xstate'
import { fromJob, fromJobs, fromOwner, waitForJobs } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, setUp } from '../../support/core.js'
import { eventually } from '../../support/processes.js'
import { refusal } from '../registry/support.js'
import { invoking, persist, run } from './support.js'

/** Jobs that stay stopping until they are settled. */
function slowJobs() {
  const made = []
  onTestFinished(() => Promise.all(made.map(({ settle }) => settle())))
  const declare = () => made[made.push(createFakeJob({ ignoresCancel: true })) - 1]
  return { made, declare, started: () => made.filter(({ started }) => started).length }
}

test('an invocation waits for the job that it replaces, also past one that never had its turn', async () => {
  const { made, declare, started } = slowJobs()
  const { parent, child } = invoking(fromJob(declare))
  for (const type of ['again', 'leave', 'again']) parent.send({ type })
  child().send({ type: 'job.input', text: 'early' })
  await flush()
  expect([started(), child().getSnapshot().context.job]).toEqual([1, undefined])
  const saved = []
  parent.subscribe(() => saved.push(persist(parent).children.job.snapshot.context.job.id))
  await made[0].settle()
  expect([started(), made[1].inputs[0].text, saved]).toEqual([2, 'early', ['bash-2']])
})

test('it starts at once after a job that has ended', async () => {
  const { made, declare, started } = slowJobs()
  const invoke = { src: fromJob(declare), onDone: { target: 'working', reenter: true } }
  run(createMachine({ initial: 'working', states: { working: { invoke } } }))
  await made[0].settle()
  expect(started()).toBe(2)
})

test('it waits when the re-entry answers an event of the job that it replaces', async () => {
  const { made, declare, started } = slowJobs()
  const invoke = { src: fromJob(declare, { watch: { stale: 'stale' } }) }
  const on = { 'job.matched': { target: 'working', reenter: true } }
  run(createMachine({ initial: 'working', states: { working: { invoke, on } } }))
  made[0].write('stale\n')
  await eventually(() => made[0].cancels).toEqual(['state left'])
  await flush()
  expect(started()).toBe(1)
  await made[0].settle()
  expect(started()).toBe(2)
})

test('it waits when a machine above it is what was replaced', async () => {
  const { made, declare, started } = slowJobs()
  const { parent } = invoking(createMachine({ invoke: { src: fromJob(declare) } }))
  parent.send({ type: 'again' })
  await flush()
  expect(started()).toBe(1)
  await made[0].settle()
  expect(started()).toBe(2)
})

test('a job that is killed while it waits never runs', async () => {
  const { made, declare, started } = slowJobs()
  const { parent, child, heard } = invoking(fromJob(declare))
  parent.send({ type: 'again' })
  child().send({ type: 'job.kill', reason: 'never mind' })
  await made[0].settle()
  expect(started()).toBe(1)
  expect(heard).toMatchObject([
    { error: { snapshot: { status: 'killed', detail: 'never mind; it had not started' } } },
  ])
})

test('neither another machine nor a running actor of the same id holds it up', async () => {
  const { declare, started } = slowJobs()
  const src = fromJob(declare)
  invoking(src).parent.send({ type: 'leave' })
  invoking(src)
  expect(started()).toBe(2)
  const entry = [1, 2].map(() => spawnChild(src, { id: 'same' }))
  run(createMachine({ entry }))
  await flush()
  expect(started()).toBe(4)
})

test("an owner actor's commands wait for the jobs of the one that it replaces", async () => {
  const { made, declare, started } = slowJobs()
  const heard = []
  const machine = createMachine({
    initial: 'working',
    on: { 'job.*': { actions: ({ event }) => heard.push(event) } },
    states: {
      working: {
        invoke: { id: 'owner', src: 'owner' },
        entry: sendTo('owner', () => ({ type: 'job.start', job: declare(), tag: 'web' })),
        on: { again: { target: 'working', reenter: true } },
      },
    },
  }).provide({ actors: { owner: fromOwner(setUp().jobs) } })
  const parent = run(machine)
  parent.send({ type: 'again' })
  await flush()
  const snapshot = persist(parent)
  expect(started()).toBe(1)
  await made[0].settle()
  expect([started(), heard.map(({ id }) => id)]).toEqual([2, ['bash-1', 'bash-2']])

  run(machine, { snapshot })
  expect(heard.at(-1)).toMatchObject({ type: 'job.refused', tag: 'web', error: refusal('restored') })
})

test.each([
  ['fromJob', (declare) => fromJob(declare)],
  ['fromJobs', (declare) => fromJobs(() => [declare()])],
])("a state's %s waits for the job of the state just left, whatever their ids", async (_, from) => {
  const { made, declare, started } = slowJobs()
  const invoke = { src: from(declare) }
  run(createMachine({ initial: 'a', states: { a: { invoke, on: { next: 'b' } }, b: { invoke } } })).send({
    type: 'next',
  })
  await flush()
  expect(started()).toBe(1)
  await made[0].settle()
  expect(started()).toBe(2)
})

test('parallel regions do not wait for each other', () => {
  const { declare, started } = slowJobs()
  const busy = { invoke: { src: fromJob(declare) } }
  const left = { initial: 'busy', states: { busy: { ...busy, on: { swap: 'idle' } }, idle: {} } }
  const right = { initial: 'idle', states: { idle: { on: { swap: 'busy' } }, busy } }
  run(createMachine({ type: 'parallel', states: { left, right } })).send({ type: 'swap' })
  expect(started()).toBe(2)
})

test.each(['finish', 'stop'])(
  'after a %s, waitForJobs resolves only once the jobs below have gone',
  async (type) => {
    const { made, declare } = slowJobs()
    const working = {
      invoke: { src: createMachine({ invoke: { src: fromJob(declare) } }) },
      on: { finish: 'over' },
    }
    const actor = run(createMachine({ initial: 'working', states: { working, over: { type: 'final' } } }))
    if (type === 'stop') actor.stop()
    else actor.send({ type })
    const gone = vi.fn()
    void waitForJobs(actor).then(gone)
    await flush()
    expect(gone).not.toHaveBeenCalled()
    await made[0].settle()
    expect(gone).toHaveBeenCalled()
  },
)
