import { expect, test } from 'vitest'
import { fromJobs, JobFailedError } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, setUp } from '../../support/core.js'
import { refusal, throwing } from '../registry/support.js'
import { invoking, persist } from './support.js'

const fakes = (length, options?) =>
  Array.from({ length }, (_, at) => createFakeJob({ label: `${at}`, ...options }))

function batch(jobs, options?, actorOptions?) {
  const { parent, heard, child } = invoking(
    fromJobs(() => jobs, { concurrency: 2, ...options }),
    actorOptions,
  )
  const ref = child()
  const started = () => jobs.filter((job) => job.started).length
  return { jobs, parent, heard, ref, started, counts: () => ref.getSnapshot().context.counts }
}
const statuses = (results) => results.map(({ snapshot }) => snapshot.status)

test('results come in the order given, and the counts follow the jobs', async () => {
  const { jobs, heard, counts } = batch(fakes(3))
  expect(counts()).toEqual({ total: 3, waiting: 1, running: 2, succeeded: 0, failed: 0, cancelled: 0 })
  await jobs[1].exit(0)
  expect(counts()).toMatchObject({ waiting: 0, running: 2, succeeded: 1 })
  await jobs[2].exit(0)
  await jobs[0].exit(0)
  expect(heard[0].output.map(({ snapshot }) => snapshot.label)).toEqual(['0', '1', '2'])
  expect(counts()).toMatchObject({ running: 0, succeeded: 3 })
})

test('a failure stops the rest, and onError follows once they have gone, with their output', async () => {
  const { jobs, heard, counts, started } = batch(fakes(3, { ignoresCancel: true }))
  jobs[0].write('so far')
  await jobs[1].exit(2)
  expect([heard, jobs[0].cancels]).toEqual([[], ['job bash-2 did not succeed']])
  await jobs[0].settle({ status: 'killed' })
  const [{ error }] = heard
  expect(error).toBeInstanceOf(JobFailedError)
  expect([error.snapshot.label, error.results[0].output, started()]).toEqual(['1', 'so far', 2])
  expect(statuses(error.results)).toEqual(['killed', 'completed', 'killed'])
  expect(counts()).toMatchObject({ failed: 1, cancelled: 2 })
})

test('with reject: false every job runs, and onDone gets every ending', async () => {
  const { jobs, heard, counts } = batch(fakes(3), { reject: false })
  await jobs[0].settle({ status: 'failed' })
  await jobs[1].exit(1)
  await jobs[2].exit(0)
  expect(statuses(heard[0].output)).toEqual(['failed', 'completed', 'completed'])
  expect(counts()).toMatchObject({ failed: 2, succeeded: 1 })
})

test.each([true, false])('job.kill cancels them all, with reject: %s', async (reject) => {
  const { jobs, heard, ref, counts } = batch(fakes(3), { reject })
  ref.send({ type: 'job.kill', reason: 'enough' })
  await flush()
  expect(statuses(reject ? heard[0].error.results : heard[0].output)).toEqual(['killed', 'killed', 'killed'])
  expect([jobs.map(({ cancels }) => cancels), counts().cancelled]).toEqual([[['enough'], ['enough'], []], 3])
})

test('leaving the state kills those that run, and starts no more', async () => {
  const { jobs, parent, started } = batch(fakes(3))
  parent.send({ type: 'leave' })
  await flush()
  expect([jobs[0].cancels, jobs[1].cancels, started()]).toEqual([['state left'], ['state left'], 2])
})

test.each([
  ['is invalid', { kind: '' }, refusal('invalid-job')],
  ['is missing', undefined, refusal('invalid-job')],
  ['throws as it starts', { kind: 'bash', label: 'bad', run: throwing('boom') }, 'boom'],
])('a job that %s stops the rest, and its refusal goes to onError', async (_, bad, error) => {
  const [before, after] = fakes(2)
  const { heard } = batch([before, bad, after], { reject: false })
  await flush()
  expect([heard, before.cancels.length, after.started]).toMatchObject([[{ error }], 1, false])
})

test('an empty list is done at once', () => {
  expect(batch([]).heard).toMatchObject([{ output: [] }])
})

test('a bad list, concurrency or option is refused by name', () => {
  expect(batch(createFakeJob()).heard).toMatchObject([{ error: refusal('invalid-argument', 'jobs') }])
  expect(batch([], { concurrency: () => 0 }).heard).toMatchObject([
    { error: refusal('invalid-argument', 'concurrency') },
  ])
  expect(() => fromJobs(() => [], { concurrency: 0 })).toThrow('concurrency')
  expect(() => fromJobs(() => [], { concurency: 2 })).toThrow('invalid option concurency')
})

test("concurrency is the registry's limit by default, and may exceed it", () => {
  const { jobs: registry } = setUp({ maxConcurrentJobsPerOwner: 3 })
  expect(batch(fakes(6), { registry, concurrency: undefined }).started()).toBe(3)
  expect(batch(fakes(6), { registry, concurrency: 5 }).started()).toBe(5)
})

test.each([true, false])(
  'restored without a store, the jobs that were running are lost and none runs again, with reject: %s',
  async (reject) => {
    const before = batch(fakes(4), { reject })
    await before.jobs[0].exit(0)
    const { jobs, heard } = batch(fakes(4, { ending: {} }), { reject }, { snapshot: persist(before.parent) })
    await flush()
    const results = reject ? heard[0].error.results : heard[0].output
    expect(statuses(results)).toEqual(['completed', 'failed', 'failed', reject ? 'killed' : 'completed'])
    expect(jobs.map(({ started }) => started)).toEqual([false, false, false, !reject])
    expect(results[0].truncated).toBe(true)
  },
)

test('a list that has another length after a restore is refused', () => {
  const { heard, started } = batch(fakes(4), {}, { snapshot: persist(batch(fakes(3)).parent) })
  expect([heard, started()]).toMatchObject([[{ error: refusal('restored', 'has 3 jobs') }], 0])
})
