import { expect, test, vi } from 'vitest'
import { jobMachine } from 'xstate-jobs'
import { setUp } from '../../support/core.js'
import { begin, refusal, throwing } from './support.js'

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

test('each live job is an actor of jobMachine under the registry actor, and bears its id', async () => {
  const actors = []
  const { jobs } = setUp({
    inspect: { next: (event) => event.type === '@xstate.actor' && actors.push(event.actorRef) },
  })
  const { id, settle } = begin(jobs)
  const [registry, job] = actors
  expect(actors.map((actor) => actor.id)).toEqual(['jobs', id])
  expect(job._parent).toBe(registry)
  expect(job.logic).toBe(jobMachine)
  const states = () => actors.map((actor) => actor.getSnapshot().value)
  expect(states()).toEqual(['open', 'running'])
  void jobs.dispose()
  expect(states()).toEqual(['draining', 'stopping'])
  await settle({ status: 'killed' })
  expect(states()).toEqual(['closed', 'killed'])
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

test.each(moments)('an inspector that starts a job at %s cannot pass the limit', (moment) => {
  const { jobs, arm } = reentering(moment, { maxConcurrentJobsPerOwner: 1 })
  arm(() => begin(jobs, undefined, { label: 'inner' }))
  expect(() => begin(jobs)).toThrow(refusal('limit-reached'))
  expect(jobs.list().map(({ label }) => label)).toEqual(['inner'])
})

test.each(moments)("an inspector's start at %s does not lend its verdict to another", (moment) => {
  const { jobs, arm } = reentering(moment)
  arm(() => begin(jobs))
  expect(() => begin(jobs, undefined, { label: '' })).toThrow(refusal('invalid-job'))
  expect(jobs.list()).toHaveLength(1)
})

test.each(moments)(
  'an inspector that disposes of the registry at %s has the start refused',
  async (moment) => {
    const { jobs, arm } = reentering(moment)
    arm(() => jobs.dispose())
    expect(() => begin(jobs)).toThrow(refusal('closed'))
    await jobs.dispose()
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
