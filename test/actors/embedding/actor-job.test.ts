import { describe, expect, test, vi } from 'vitest'
import { createMachine, fromCallback, fromPromise } from 'xstate'
import { actorJob, fromJob, fromOwner, fromRegistry, registryOf } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, setUp } from '../../support/core.js'
import { refusal, throwing } from '../registry/support.js'
import { invoking } from './support.js'

const boom = new Error('boom', { cause: 'the disk' })

test("a machine runs on the registry's clock, and its output is the job's data", () => {
  const { jobs, owner, clock } = setUp()
  const machine = createMachine({
    context: ({ input }) => input,
    initial: 'waiting',
    states: { waiting: { after: { 1000: 'over' } }, over: { type: 'final' } },
    output: ({ context }) => ({ twice: context.count * 2 }),
  })
  const id = jobs.start(actorJob(machine, { label: 'double', input: { count: 21 }, owner }))
  clock.increment(1000)
  return expect(jobs.wait(id, 1, owner)).resolves.toMatchObject({
    id: 'actor-1',
    status: 'completed',
    data: { twice: 42 },
  })
})

test('a kill aborts a promise actor, and cleans up a callback actor', async () => {
  const { jobs } = setUp()
  const stopped = vi.fn()
  const promise = fromPromise(({ signal }) => new Promise(() => signal.addEventListener('abort', stopped)))
  for (const logic of [promise, fromCallback(() => stopped)])
    jobs.kill(jobs.start(actorJob(logic, { label: 'x' })), undefined, 'enough')
  await flush()
  expect(jobs.list()).toMatchObject([1, 2].map(() => ({ status: 'killed', detail: 'enough' })))
  expect(stopped).toHaveBeenCalledTimes(2)
})

test.each([
  ['a promise', fromPromise(() => Promise.reject(boom))],
  ['a callback', fromCallback(throwing(boom))],
  ['an entry action', createMachine({ entry: throwing(boom) })],
  ['a context', createMachine({ context: throwing(boom) })],
])('the error of %s reaches the invoking machine whole', async (_, logic) => {
  const { heard } = invoking(fromJob(() => actorJob(logic, { label: 'x' })))
  await flush()
  expect(heard).toMatchObject([{ error: { snapshot: { status: 'failed', detail: 'boom' } } }])
  expect(heard[0].error.cause).toBe(boom)
})

test('what is not actor logic is refused', () => {
  expect(() => actorJob(async () => 1, { label: 'x' })).toThrow(refusal('invalid-argument', 'fromPromise()'))
})

describe.each([
  ['fromJob', 'actor-1', (job) => [fromJob(() => job)]],
  ['fromJob, naming the registry', 'actor-1', (job, jobs) => [fromJob(() => job, { registry: jobs })]],
  ['fromOwner', 'actor-1', (job, jobs) => [fromOwner(jobs), (ref) => ref.send({ type: 'job.start', job })]],
  ['fromJob, in another registry', undefined, (job) => [fromJob(() => job, { registry: setUp().jobs })]],
  [
    'fromRegistry',
    undefined,
    (job) => [
      fromRegistry(),
      (ref) => (registryOf(ref).attachController('test'), registryOf(ref).start(job)),
    ],
  ],
])('a job that it invokes with %s', (_, parentId, embed) => {
  test.each([
    ['kill', 'killed'],
    ['finish', 'completed'],
    ['crash', 'failed'],
  ])('is cancelled once at a %s, and has gone before it is %s', async (type, status) => {
    const { jobs, owner } = setUp()
    const inner = createFakeJob({ ignoresCancel: true })
    const [src, start] = embed(inner, jobs)
    const cleanedUp = vi.fn()
    let actor
    const machine = createMachine({
      entry: ({ self }) => (actor = self),
      invoke: [{ id: 'inner', src }, { src: fromCallback(() => cleanedUp) }],
      initial: 'working',
      states: {
        working: { on: { finish: 'over', crash: { actions: throwing(boom) } } },
        over: { type: 'final' },
      },
    })
    const id = jobs.start(actorJob(machine, { label: 'outer', owner }))
    start?.(actor.getSnapshot().children.inner)
    expect(jobs.owners().flatMap((each) => jobs.list(each))[1]?.parentId).toBe(parentId)

    if (type === 'kill') jobs.kill(id, owner)
    else actor.send({ type })
    await flush()
    expect([inner.cancels.length, cleanedUp.mock.calls.length, jobs.get(id, owner).finishedAt]).toEqual([
      1,
      1,
      undefined,
    ])
    await inner.settle()
    expect([jobs.get(id, owner).status, jobs.owners()]).toEqual([status, [owner]])
  })
})

test("under fromJob it is in the invoking machine's system, and ends when that state is left", async () => {
  const inner = createFakeJob()
  const machine = createMachine({ invoke: { systemId: 'inner', src: fromJob(() => inner) } })
  const { parent } = invoking(fromJob(() => actorJob(machine, { label: 'outer' })))
  expect(parent.system.get('inner').getSnapshot().context.job.parentId).toBe('actor-1')
  parent.send({ type: 'leave' })
  await flush()
  expect([inner.cancels.length, parent.system.get('inner')]).toEqual([1, undefined])
})
