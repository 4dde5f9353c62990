import { describe, expect, test } from 'vitest'
import { assign, createActor, createMachine, toPromise } from 'xstate'
import { createOutputLog, fromJob, JobFailedError } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, handJob, setUp } from '../../support/core.js'
import { begin, refusal, throwing } from '../registry/support.js'
import { run } from './support.js'

function host(src) {
  const actions = assign(({ event }) => ({ result: event.output ?? event.error }))
  return run(
    createMachine({
      context: {},
      initial: 'working',
      states: {
        working: {
          invoke: {
            src,
            input: 'from input',
            onDone: { target: 'done', actions },
            onError: { target: 'refused', actions },
          },
          on: { leave: 'left' },
        },
        done: {},
        refused: {},
        left: {},
      },
    }),
  )
}

describe.each(['its own', 'a shared'])('in %s registry', (which) => {
  const options = () => (which === 'a shared' ? { registry: setUp().jobs } : {})

  test.each(['completed', 'killed', 'failed'])(
    'with reject: false, onDone gets a %s job and its output',
    async (status) => {
      const log = createOutputLog()
      const { job, settle, cancels } = handJob({ hooks: { log } })
      const parent = host(fromJob(({ input }) => ({ ...job, label: input }), { ...options(), reject: false }))
      log.write('text\n')
      await settle({ status })
      expect(parent.getSnapshot()).toMatchObject({
        value: 'done',
        context: { result: { output: 'text\n', snapshot: { status, label: 'from input', reported: true } } },
      })
      expect(cancels).toEqual([])
    },
  )

  test.each([
    [
      'an exit code of 1',
      { status: 'completed', detail: 'exit code: 1', data: { exitCode: 1 } },
      'exit code: 1',
    ],
    ['a kill', { status: 'killed', detail: 'timed out' }, 'killed, timed out'],
    ['a failure', { status: 'failed' }, 'failed'],
  ])('onError gets %s, with the snapshot and the output', async (_, outcome, how) => {
    const job = createFakeJob()
    const parent = host(fromJob(() => job, options()))
    job.write('text')
    await job.settle(outcome)
    const { value, context } = parent.getSnapshot()
    expect([value, context.result]).toEqual(['refused', expect.any(JobFailedError)])
    expect(context.result).toMatchObject({ snapshot: outcome, output: 'text', truncated: false })
    expect(context.result.message).toBe(`job bash-1 (fake job) did not succeed: ${how}`)
  })

  test.each([
    ['a refusal', () => handJob({ kind: '' }).job, refusal('invalid-job')],
    ['a declaration that is missing', () => undefined, refusal('invalid-job')],
    ['what run throws', () => handJob({ run: throwing('boom') }).job, 'boom'],
    ['what the factory throws', throwing('boom'), 'boom'],
  ])('onError gets %s', (_, declare, result) => {
    expect(host(fromJob(declare, options())).getSnapshot()).toMatchObject({
      value: 'refused',
      context: { result },
    })
  })

  test('it runs as a root actor too', async () => {
    const { job, settle } = handJob()
    const result = toPromise(createActor(fromJob(() => job, options())).start())
    await settle({ status: 'completed', output: 'ok' })
    expect((await result).output).toBe('ok')
  })
})

test.each([0, 1])('a result says when its output was cut, after exit code %d', async (exitCode) => {
  const output = `first\n${'middle\n'.repeat(200_000)}last\n`
  const parent = host(fromJob(() => createFakeJob({ ending: { exitCode, output } })))
  await flush()
  const { result } = parent.getSnapshot().context
  expect([result.truncated, result.output.slice(0, 5), result.output.slice(-5)]).toEqual([
    true,
    'first',
    'last\n',
  ])
})

test('it leaves no owner on a shared registry', async () => {
  const { jobs, owner } = setUp()
  const { job, settle } = handJob()
  host(fromJob(() => job, { registry: jobs }))
  expect(jobs.owners()).toHaveLength(2)
  await settle()
  expect(jobs.owners()).toEqual([owner])
})

test("under a given owner it takes that owner's slot, and leaving kills this job alone", () => {
  const { jobs, owner } = setUp({ maxConcurrentJobsPerOwner: 2 })
  const sibling = begin(jobs, owner)
  const { job, cancels } = handJob({ owner })
  const logic = fromJob(() => job, { registry: jobs })
  const parent = host(logic)
  expect(host(logic).getSnapshot().context.result).toEqual(refusal('limit-reached'))
  parent.send({ type: 'leave' })
  expect([cancels, sibling.cancels, owner.signal.aborted]).toEqual([['state left'], [], false])
})

test('an owner without its registry is refused, with advice', () => {
  const { job } = handJob({ owner: setUp().owner })
  expect(host(fromJob(() => job)).getSnapshot().context.result).toEqual(
    refusal('invalid-argument', '{ registry }'),
  )
})
