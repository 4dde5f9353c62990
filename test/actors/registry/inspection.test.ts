import { expect, test, vi } from 'vitest'
import { jobMachine, ownerMachine, registryMachine } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { setUp } from '../../support/core.js'
import { begin, throwing } from './support.js'

const moments = ['@xstate.event', '@xstate.microstep', '@xstate.snapshot']

/** A registry whose inspector calls back once, at the first `moment` that follows `arm`. */
function reentering(moment, options) {
  let armed
  const inspect = ({ type }) => {
    const call = type === moment && armed
    if (!call) return
    armed = undefined
    call()
  }
  return { ...setUp({ ...options, inspect }), arm: (call) => (armed = call) }
}

test("each live job is an actor under its owner's, under the registry's, and bears its id", async () => {
  const actors = []
  const { jobs, owner } = setUp({
    inspect: { next: (event) => event.type === '@xstate.actor' && actors.push(event.actorRef) },
  })
  const { id, settle } = begin(jobs, owner)
  expect(actors.map((actor) => [actor.id, actor.logic.config, actor._parent])).toEqual([
    ['jobs', registryMachine.config, undefined],
    ['owner', ownerMachine.config, actors[0]],
    [id, jobMachine.config, actors[1]],
  ])
  const states = () => actors.map((actor) => actor.getSnapshot().value)
  expect(states()).toEqual(['open', 'current', { running: 'background' }])
  expect(actors[1].getSnapshot().context).toMatchObject({ slots: 1, limit: 10 })
  jobs.createOwner('alice')
  expect(actors.pop().getSnapshot().value).toBe('current')
  expect(states()).toEqual(['open', 'replaced', { running: 'background' }])
  void jobs.dispose()
  expect(states()).toEqual(['draining', 'draining', { stopping: 'cancelling' }])
  await settle({ status: 'killed' })
  expect(states()).toEqual(['closed', 'closed', 'killed'])
})

test("an inspector sees each chart's effects by name, every time", async () => {
  const named = []
  const { jobs, owner } = setUp({
    inspect: ({ type, action }) => type === '@xstate.action' && named.push(action.type),
  })
  await begin(jobs, owner).settle()
  const first = named.splice(0)
  await begin(jobs, owner).settle()
  expect(named).toEqual(first)
  expect(named).toEqual(expect.arrayContaining(['announceStart', 'closeRecord', 'announceEnd']))
})

test('no label, owner id, data or output reaches the inspector', async () => {
  const wire = []
  const { jobs } = setUp({ inspect: (event) => wire.push(JSON.stringify(event)) })
  const owner = jobs.createOwner('SECRET')
  for (const hooks of [{}, { readOutput: () => 'SECRET' }]) {
    const { id, settle } = begin(jobs, owner, { label: 'SECRET', hooks })
    expect(() => begin(jobs, owner, { label: ['SECRET'] })).toThrow('SECRET')
    jobs.kill(id, owner, 'SECRET')
    await settle({ status: 'completed', detail: 'exit code: 0', output: 'SECRET', data: 'SECRET' })
  }
  await jobs.dispose()
  expect(wire.join()).toContain('exit code: 0')
  expect(wire.join()).not.toContain('SECRET')
})

test('an inspector that always throws costs only warnings', async () => {
  const { jobs, warnings } = setUp({ inspect: throwing(new Error('boom')) })
  const { id, settle } = begin(jobs)
  jobs.kill(id)
  await settle({ status: 'killed' })
  expect(jobs.get(id).status).toBe('killed')
  await jobs.dispose()
  expect(new Set(warnings)).toEqual(new Set(['the inspector threw: boom']))
})

test.each(moments)('an inspector that starts a job at %s is refused, and cannot pass the limit', (moment) => {
  const { jobs, owner, arm, warnings } = reentering(moment, { maxConcurrentJobsPerOwner: 1 })
  arm(() => begin(jobs, owner, { label: 'inner' }))
  begin(jobs, owner, { label: 'outer' })
  expect(jobs.list(owner).map(({ label }) => label)).toEqual(['outer'])
  expect(warnings).toEqual([expect.stringContaining("in the middle of its owner's transition")])
})

test("an inspector may start a job during another job's transition", async () => {
  const { jobs, owner, arm } = reentering('@xstate.snapshot')
  const { settle } = begin(jobs, owner)
  arm(() => begin(jobs, owner))
  await settle()
  expect(jobs.list(owner).map(({ status }) => status)).toEqual(['completed', 'running'])
})

test.each(moments)(
  'an inspector that disposes of the registry at %s leaves no job running, and no event undelivered',
  async (moment) => {
    const { jobs, owner, arm } = reentering(moment)
    const job = createFakeJob({ owner, ignoresCancel: true })
    arm(() => jobs.dispose())
    const warn = vi.spyOn(console, 'warn')
    expect([jobs.get(jobs.start(job), owner).status, job.cancels]).toEqual([
      'stopping',
      ['registry disposed'],
    ])
    await job.settle()
    await jobs.dispose()
    expect(warn).not.toHaveBeenCalled()
  },
)

test.each(moments.flatMap((moment) => ['kill', 'read', 'dispose'].map((method) => [method, moment])))(
  'a job settles once although an inspector calls %s at %s',
  async (method, moment) => {
    const { jobs, arm, warnings, clock } = reentering(moment)
    const { id, settle } = begin(jobs)
    const call = vi.fn(() => jobs[method](id))
    const done = vi.fn()
    jobs.onJobDone(done)
    const waiting = jobs.wait(id, 10)
    arm(call)
    await settle()
    expect(call).toHaveReturnedTimes(1)
    expect((await waiting).status).toBe('completed')
    expect(done).toHaveBeenCalledTimes(method === 'dispose' ? 0 : 1)
    clock.increment(60_000)
    await jobs.dispose()
    expect(warnings).toEqual([])
  },
)
