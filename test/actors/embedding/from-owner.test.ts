import { expect, test } from 'vitest'
import { createMachine } from 'xstate'
import { fromOwner, fromRegistry, ownerOf } from 'xstate-jobs'
import { handJob, setUp } from '../../support/core.js'
import { refusal, throwing } from '../registry/support.js'
import { run } from './support.js'

function host(src, input) {
  const events = []
  const parent = run(
    createMachine({
      invoke: [{ id: 'owner', src, input }],
      on: { 'job.*': { actions: ({ event }) => events.push(event) } },
    }),
  )
  return { events, ref: parent.getSnapshot().children.owner }
}

test('the parent hears of a start and of the ending, once each and with the tag', async () => {
  const { jobs, detach } = setUp()
  detach()
  const { events, ref } = host(fromOwner(jobs), { id: 'chat' })
  const { job, settle } = handJob()
  ref.send({ type: 'job.start', job, tag: 'build' })
  await settle({ status: 'completed', output: 'ok' })
  expect(events).toMatchObject([
    { type: 'job.started', id: 'bash-1', tag: 'build' },
    { type: 'job.done', tag: 'build', output: 'ok', snapshot: { ownerSession: 'chat', reported: true } },
  ])
  expect(jobs.list(ownerOf(ref))).toHaveLength(1)
})

test('job.kill cancels with its reason, and job.done follows', async () => {
  const { events, ref } = host(fromOwner(setUp().jobs))
  const { job, cancels, settle } = handJob()
  ref.send({ type: 'job.start', job })
  ref.send({ type: 'job.kill', id: 'bash-1', reason: 'enough' })
  await settle({ status: 'killed' })
  expect(cancels).toEqual(['enough'])
  expect(events[1].snapshot.status).toBe('killed')
})

test.each([
  ['an invalid job', { type: 'job.start', job: handJob({ label: '' }).job }, refusal('invalid-job')],
  ['a missing job', { type: 'job.start' }, refusal('invalid-job')],
  [
    'a job without run',
    { type: 'job.start', job: handJob({ run: undefined }).job },
    refusal('invalid-job', 'invalid job run'),
  ],
  ['a run that throws', { type: 'job.start', job: handJob({ run: throwing('boom') }).job }, 'boom'],
  ['an unknown id', { type: 'job.kill', id: 'bash-9' }, refusal('unknown-job')],
])('%s comes back as job.refused', (_, command, error) => {
  const { events, ref } = host(fromOwner(setUp().jobs))
  ref.send({ ...command, tag: 't' })
  expect(events).toEqual([
    { type: 'job.refused', from: 'owner', tag: 't', error, message: expect.any(String) },
  ])
  expect(events[0].message).toContain(events[0].error.message ?? error)
  expect(ref.getSnapshot().status).toBe('active')
})

test("two owner actors do not reach each other's jobs", () => {
  const { jobs } = setUp()
  const [first, second] = [host(fromOwner(jobs)), host(fromOwner(jobs))]
  first.ref.send({ type: 'job.start', job: handJob().job })
  second.ref.send({ type: 'job.kill', id: 'bash-1' })
  expect(second.events).toMatchObject([{ error: refusal('foreign-job') }])
})

test('the registry may be found in the system, even when it is invoked later', async () => {
  const parent = run(
    createMachine({
      invoke: [
        { id: 'owner', src: fromOwner(({ system }) => system.get('jobs')) },
        { systemId: 'jobs', src: fromRegistry() },
      ],
    }),
  )
  const { owner } = parent.getSnapshot().children
  const { job, settle } = handJob()
  owner.send({ type: 'job.start', job })
  expect(owner.getSnapshot().context.live).toHaveLength(1)
  await settle()
  expect(owner.getSnapshot().context.live).toEqual([])
})

test('an ending arrives although the registry is closing or keeps no records', async () => {
  const { jobs } = setUp({ maxFinishedJobsPerOwner: 0 })
  const { events, ref } = host(fromOwner(jobs))
  const { job, settle } = handJob()
  ref.send({ type: 'job.start', job })
  void jobs.dispose()
  await settle({ status: 'killed' })
  expect(events.map(({ type }) => type)).toEqual(['job.started', 'job.done'])
})

test('ownerOf refuses anything but a started owner actor', () => {
  expect(() => ownerOf(undefined)).toThrow(refusal('not-started', 'fromOwner()'))
})
