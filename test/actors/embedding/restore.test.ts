import { expect, test, vi } from 'vitest'
import { assign, createActor, createMachine, SimulatedClock } from 'xstate'
import { fromJob, fromOwner, fromRegistry, ownerOf, registryOf } from 'xstate-jobs'
import { flush, handJob, setUp } from '../../support/core.js'
import { begin, refusal } from '../registry/support.js'
import { persist, run } from './support.js'

const lost = { status: 'failed', detail: expect.stringContaining('not started again') }

function invoking(src) {
  const actions = assign(({ event }) => ({ result: event.output ?? event.error }))
  return createMachine({
    context: {},
    initial: 'working',
    states: {
      working: {
        invoke: { src, onDone: { target: 'ended', actions }, onError: { target: 'ended', actions } },
      },
      ended: {},
    },
  })
}

test('a restored registry has no jobs and reuses no id, however often it is restored', async () => {
  const machine = createMachine({ invoke: { src: fromRegistry(), systemId: 'jobs' } })
  const ids = new Set()
  let snapshot
  for (let generation = 0; generation < 3; generation++) {
    const parent = run(machine, { snapshot, clock: new SimulatedClock() })
    const jobs = registryOf(parent.system.get('jobs'))
    jobs.attachController('test')
    expect(jobs.list()).toEqual([])
    for (const kind of ['bash', 'bash', 'subagent']) ids.add(begin(jobs, undefined, { kind }).id)
    snapshot = persist(parent)
  }
  expect(ids.size).toBe(9)
})

test('a registry restored while draining closes', async () => {
  const machine = invoking(fromRegistry())
  const parent = run(machine)
  Object.values(parent.getSnapshot().children)[0].send({ type: 'close' })
  const restored = run(machine, { snapshot: persist(parent) })
  await flush()
  expect(restored.getSnapshot().value).toBe('ended')
})

test.each(['its own', 'a shared'])(
  'a restored job in %s registry ends failed, and is not started again',
  async (which) => {
    const { job, settle } = handJob()
    const declare = vi.fn(() => job)
    const machine = invoking(fromJob(declare, which === 'a shared' ? { registry: setUp().jobs } : {}))
    const restored = run(machine, { snapshot: persist(run(machine)) })
    await settle()
    expect(restored.getSnapshot().context.result).toMatchObject({ snapshot: { id: 'bash-1', ...lost } })
    expect(declare).toHaveBeenCalledOnce()
  },
)

test('a job that was persisted before its start is refused when restored', () => {
  const declare = vi.fn()
  const machine = invoking(fromJob(declare))
  const restored = run(machine, { snapshot: persist(createActor(machine)) })
  expect(restored.getSnapshot().context.result).toEqual(refusal('restored'))
  expect(declare).not.toHaveBeenCalled()
})

test('a restored owner keeps its id, tells of each lost job once, and starts nothing again', () => {
  const events = []
  const machine = createMachine({
    invoke: [
      { src: fromRegistry(), systemId: 'jobs' },
      { src: fromOwner(({ system }) => system.get('jobs')), systemId: 'owner', input: { id: 'chat' } },
    ],
    on: { 'job.*': { actions: ({ event }) => events.push(event) } },
  })
  const restore = (actor) => run(machine, { snapshot: actor && persist(actor), clock: new SimulatedClock() })
  const job = handJob({ run: vi.fn(handJob().job.run) }).job
  const original = restore()
  original.system.get('owner').send({ type: 'job.start', job, tag: 'build' })
  const owner = restore(restore(original)).system.get('owner')
  expect(job.run).toHaveBeenCalledOnce()
  expect(ownerOf(owner).id).toBe('chat')
  owner.send({ type: 'job.start', job })
  expect(events).toMatchObject([
    { id: 'bash-1' },
    { type: 'job.done', tag: 'build', snapshot: lost },
    { id: 'bash-2' },
  ])
})

test.each([
  ['open', 'active', 'bash-8'],
  ['draining', 'done', undefined],
])('a registry that release 300d3f5 persisted as %s is restored', async (value, status, nextId) => {
  const context = { admitted: 7, refused: 1, verdict: value === 'open' ? 'admitted' : 'closed' }
  const actor = run(fromRegistry(), {
    snapshot: { status: 'active', value, historyValue: {}, context, children: {} },
  })
  await flush()
  expect(actor.getSnapshot().status).toBe(status)
  if (!nextId) return
  registryOf(actor).attachController('test')
  const { id, settle } = begin(registryOf(actor))
  await settle()
  expect(id).toBe(nextId)
})
