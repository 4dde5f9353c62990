import { expect, test } from 'vitest'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, setUp } from '../../support/core.js'

test('it streams, takes input and has settled when settle resolves', async () => {
  const { jobs } = setUp()
  const fake = createFakeJob({ label: 'build' })
  expect(fake.started).toBe(false)
  const id = jobs.start(fake)
  fake.write('one')
  jobs.input(id, 'yes')
  expect(jobs.read(id).text).toBe('one')
  await fake.settle({ detail: 'fine' })
  expect(jobs.get(id)).toMatchObject({ label: 'build', status: 'completed', detail: 'fine' })
  expect(fake).toMatchObject({ started: true, inputs: [{ text: 'yes', close: false }] })
})

test.each([
  [false, 'killed'],
  [true, 'stopping'],
])('with ignoresCancel %s, a kill is recorded and leaves it %s', async (ignoresCancel, status) => {
  const { jobs } = setUp()
  const fake = createFakeJob({ ignoresCancel })
  const id = jobs.start(fake)
  jobs.kill(id, undefined, 'enough')
  await flush()
  expect([jobs.get(id).status, fake.cancels]).toEqual([status, ['enough']])
})

test('without streams it reads as its outcome, and it starts only once', async () => {
  const { jobs } = setUp()
  const fake = createFakeJob({ streams: false })
  const id = jobs.start(fake)
  await fake.settle({ output: 'answer' })
  expect([jobs.read(id).text, jobs.read(id).text]).toEqual(['answer', 'answer'])
  expect(() => jobs.start(fake)).toThrow('started already')
})
