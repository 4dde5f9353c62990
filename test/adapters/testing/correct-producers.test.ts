import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { asyncJob } from 'xstate-jobs'
import { checkProducer } from 'xstate-jobs/testing'
import { runHost } from '../../support/processes.js'
import { fail, subject, useVirtualTime } from './support.js'

const declaration = { kind: 'bash', label: 'x' }
const plain = (run) => ({ create: () => ({ ...declaration, run }) })
const ending = (outcome) => plain(() => ({ cancel() {}, done: Promise.resolve(outcome) }))
const huge = 'x'.repeat(5 * 1024 * 1024)

describe.concurrent('a correct producer passes', () => {
  useVirtualTime()

  test.for([
    ['with readOutput', subject()],
    ['with a log and a global counter', subject({ logs: true, resets: false })],
    ['if it is endless', subject({ durationMs: Infinity })],
    [
      'if it is meant to complete despite a cancel',
      { ...subject({ durationMs: 200, cancel() {} }), ignoresCancel: true },
    ],
    [
      'if it is meant to fail',
      { ...subject({ settle: (work) => work.resolve({ status: 'failed' }) }), expectsFailure: true },
    ],
    [
      'if its run() is meant to throw',
      { ...subject({ begin: (work) => (work.close(), fail('no')) }), expectsFailure: true },
    ],
    [
      'if it is instant, with final output only',
      { ...ending({ status: 'completed', output: 'a' }), expectedOutput: 'a' },
    ],
    [
      'if isReleased is slower than the limit',
      { ...ending({ status: 'completed' }), isReleased: () => sleep(30, true), settleWithinMs: 10 },
    ],
    [
      'if its log drops the middle',
      { create: () => asyncJob(declaration, () => huge), expectedOutput: huge, numRuns: 1 },
    ],
  ])('%s', ([, check], context) => context.expect(checkProducer(check)).resolves.toHaveProperty('runs'))
})

test('a stall of the process is not held against the producer', async () => {
  const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150)
  const cancel = (work) => {
    if (work.cancels === 1) setImmediate(() => (stall(), setTimeout(() => work.stop(), 5)))
  }
  const check = { ...subject({ durationMs: Infinity, cancel }), settleWithinMs: 100, numRuns: 1 }
  await expect(checkProducer(check)).resolves.toHaveProperty('runs')
})

test.each(['create', 'isReleased', 'expectedOutput'])(
  'what %s throws is passed on as it is',
  async (name) => {
    await expect(checkProducer({ ...subject(), [name]: () => fail('my slip') })).rejects.toThrow(/^my slip$/)
  },
)

test.each([
  ['create', undefined],
  ['isReleased', true],
  ['staysOpen', ['timer']],
  ['expectsFailure', 'yes'],
  ['ignoresCancel', 1],
  ['inputText', 1],
  ['expectedOutput', 1],
  ['input', []],
  ['settleWithinMs', 0],
  ['numRuns', 1.5],
  ['seed', 'a'],
])('a bad %s is refused by name', async (name, value) => {
  await expect(checkProducer({ ...subject(), [name]: value })).rejects.toThrow(`invalid ${name}`)
})

test('in plain node it passes and fails, and leaves no timer or unhandled rejection', async () => {
  const { ended } = runHost(`
    import { checkProducer, createFakeJob } from 'xstate-jobs/testing'
    const rejecting = { kind: 'bash', label: 'x', run: () => ({ cancel() {}, done: Promise.reject(1) }) }
    const creates = [() => createFakeJob(), () => createFakeJob({ ignoresCancel: true }), () => rejecting]
    const verdicts = creates.map((create) => checkProducer({ create }).then(() => undefined, (error) => error.message))
    for (const verdict of await Promise.all(verdicts)) console.log(verdict?.split('\\n')[0])
    console.log(process.getActiveResourcesInfo().filter((name) => name === 'Timeout').length)`)
  const broke = 'The producer broke a rule:'
  expect(await ended).toMatchObject({
    exitCode: 0,
    output: `undefined\n${broke} cancel makes done settle in time.\n${broke} done never rejects.\n0\n`,
  })
})
