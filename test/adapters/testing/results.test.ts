import { expect, test } from 'vitest'
import { createActor, toPromise } from 'xstate'
import { fromJob } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { createFakeJob, createJobDoneEvent, createJobResult } from 'xstate-jobs/testing'
import { invoking } from '../../actors/embedding/support.js'

const resultOf = (job) => toPromise(createActor(fromJob(() => job, { reject: false })).start())
const timeless = ({ snapshot, output }) => ({
  output,
  ...snapshot,
  startedAt: 0,
  finishedAt: 0,
  ownerSession: '',
})

test("a built result and a fake job's ending are those of a real command", async () => {
  const ending = { exitCode: 3, output: 'oops\n' }
  const real = timeless(await resultOf(shellJob({ command: 'echo oops; exit 3', label: 'fake job' })))
  expect(timeless(createJobResult(ending))).toEqual(real)
  expect(timeless(await resultOf(createFakeJob({ ending })))).toEqual(real)
})

test('a built done event takes the onDone of the invocation with its id', () => {
  const { parent, heard } = invoking(fromJob(() => createFakeJob()))
  const error = new Error('boom')
  parent.send(createJobDoneEvent('job', { status: 'failed', error }))
  expect(heard).toMatchObject([{ output: { error, snapshot: { status: 'failed' } } }])
})
