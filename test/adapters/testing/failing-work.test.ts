import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { asyncJob } from 'xstate-jobs'
import { checkProducer } from 'xstate-jobs/testing'
import { fail, useVirtualTime } from './support.js'

useVirtualTime()

const failsIf = (broken) =>
  asyncJob({ kind: 'bash', label: 'subject' }, ({ write }) => {
    write('a')
    return broken ? fail('a typo') : 'b'
  })
const quickly = { seed: 1, numRuns: 1 }

test('work that always fails short of expectedOutput does not pass, and the report gives its error', async () => {
  const check = checkProducer({
    ...quickly,
    create: () => failsIf(true),
    expectedOutput: 'ab',
    expectsFailure: true,
  })
  await expect(check).rejects.toThrow(/^No run gave all of expectedOutput.*\n.*a typo/)
})

test('work that fails for only some inputs passes', async () => {
  const check = checkProducer({ ...quickly, input: fc.boolean(), create: failsIf, expectedOutput: 'ab' })
  await expect(check).resolves.toHaveProperty('runs')
})

test('work that always fails passes only if that is expected', async () => {
  const check = { ...quickly, create: () => failsIf(true) }
  await expect(checkProducer(check)).rejects.toThrow(
    /succeeds when it is left alone.*\n.*a typo\n.*expectsFailure/,
  )
  await expect(checkProducer({ ...check, expectsFailure: true })).resolves.toHaveProperty(
    'endings.completed',
    0,
  )
})

test('work that succeeds for one input in ten passes', async () => {
  const check = checkProducer({
    ...quickly,
    input: fc.noBias(fc.nat(9)),
    create: (digit) => failsIf(digit !== 7),
  })
  await expect(check).resolves.toHaveProperty('runs')
})

function answersAfter(delayMs, answer) {
  const work = ({ signal }) => sleep(delayMs, answer, { signal })
  const create = () => asyncJob({ kind: 'bash', label: 'subject' }, work)
  return checkProducer({ ...quickly, create, expectedOutput: 'ab', settleWithinMs: 300 })
}

test('the answer of work that outlasts settleWithinMs is still compared', async () => {
  await expect(answersAfter(500, 'ab')).resolves.toHaveProperty('runs')
  await expect(answersAfter(500, 'wrong')).rejects.toThrow('expected "ab" but read "wrong"')
})

test('work that never gives any of expectedOutput does not pass', async () => {
  await expect(answersAfter(600_000, 'ab')).rejects.toThrow(
    /^No run gave any of expectedOutput.*\n.*settleWithinMs/,
  )
})
