import { setImmediate as nextTurn } from 'node:timers/promises'
import fc from 'fast-check'
import { describe, test } from 'vitest'
import { checkProducer } from 'xstate-jobs/testing'
import { fail, subject, useVirtualTime } from './support.js'

useVirtualTime()

const cancel = 'cancel it'
const end = 'wait for it to end'
const leak = 'resources are released by the time done settles'
const late = 'cancel makes done settle in time'
const reads = 'reads neither lose nor repeat output'
const silence = 'no new output appears after the end'
const valid = 'done gives a valid outcome'

const reportOf = (check) =>
  checkProducer(check).then(
    () => 'it passed',
    (error) => error.message,
  )
const stepsIn = (report) => [...report.matchAll(/^ {2}\d+\. (.*)$/gm)].map(([, words]) => words).slice(1)
const leaksIf = (holds) => ({ release: (work, status) => holds(work, status) || work.close() })
const releasesBy = (defer) => ({
  release() {},
  settle: (work, status) => (work.resolve({ status }), defer(work.close)),
})
const writesLate = { release: (work) => (work.close(), setTimeout(() => work.write('late'), 30)) }

async function expectCaught(expect, make, rule, steps) {
  const report = await reportOf({ ...make(), seed: undefined })
  expect(report.split('\n')[0]).toBe(`The producer broke a rule: ${rule}.`)
  expect(stepsIn(report), report).toEqual(steps)
  const seed = Number(/seed: (\d+)$/.exec(report)[1])
  expect(await reportOf({ ...make(), seed })).toBe(report)
  return report
}

describe.concurrent.each([
  ['a counter that create resets', true],
  ['a counter that a leak spoils for good', false],
])('with %s, the rule, the shortest schedule and a seed that replays are given for', (_, resets) => {
  test.for([
    ['a leak in every run', leaksIf(() => true), leak, [cancel]],
    ['a leak on completion', leaksIf((_work, status) => status === 'completed'), leak, [end]],
    ['a leak on cancel', leaksIf((_work, status) => status === 'killed'), leak, [cancel]],
    ['a leak on cancel in the first tick', leaksIf((work) => !work.begun), leak, [cancel]],
    [
      'a leak on a late cancel',
      { durationMs: 600, ...leaksIf((work, status) => work.late && status === 'killed') },
      leak,
      ['pause until it is halfway', cancel],
    ],
    ['a release a microtask after done', releasesBy(queueMicrotask), leak, [cancel]],
    ['a release a turn after done', releasesBy(setImmediate), leak, [cancel]],
    ['a release 5 ms after done', releasesBy((close) => setTimeout(() => close(), 5)), leak, [cancel]],
    [
      'a run() that throws after opening',
      { begin: () => fail('no') },
      'resources are released after a run() that throws',
      [],
    ],
  ])('%s', ([, flaws, rule, steps], { expect }) =>
    expectCaught(expect, () => subject(Object.assign({ resets }, flaws)), rule, steps),
  )
})

describe.concurrent('the rule, the shortest schedule and a seed that replays are given for', () => {
  test.for([
    ['an async cancel', { cancel: async (work) => work.stop() }, 'cancel is synchronous', [cancel]],
    ['a cancel that rejects', { cancel: async () => fail('no') }, 'cancel is synchronous', [cancel]],
    ['a cancel that throws', { cancel: () => fail('no') }, 'cancel never throws', [cancel]],
    [
      'a second cancel that throws',
      { cancel: (work) => (work.cancels > 1 ? fail('twice') : work.stop()) },
      'cancel can be repeated, and never throws then either',
      [cancel, cancel],
    ],
    [
      'a cancel that throws after completion',
      { cancel: (work) => (work.ended && work.cancels === 1 ? fail('gone') : work.stop()) },
      'cancel never throws',
      [end, cancel],
    ],
    ['work that never settles', { settle() {} }, late, [cancel]],
    [
      'a cancel that is ignored before the work begins',
      { durationMs: Infinity, cancel: (work) => work.begun && work.stop() },
      late,
      [cancel],
    ],
    [
      'a done that rejects',
      { settle: (work) => work.reject(new Error('no')) },
      'done never rejects',
      [cancel],
    ],
    ['no outcome', { settle: (work) => work.resolve() }, valid, [cancel]],
    ['an unknown status', { settle: (work) => work.resolve({ status: 'ok' }) }, valid, [cancel]],
    [
      'data that is no JSON',
      { settle: (work, status) => work.resolve({ status, data: 1n }) },
      valid,
      [cancel],
    ],
    ['killed without a cancel', { settle: (work) => work.resolve({ status: 'killed' }) }, valid, [end]],
    ['output lost at the end', { lastWords() {} }, reads, [end]],
    ['output written twice', { logs: true, lastWords: (work) => work.write('ab') }, reads, [end]],
    ['a read that throws', { read: () => fail('no') }, reads, [cancel]],
    ['a read that never drains', { read: (work) => work.unread.join('') }, silence, [cancel]],
    ['a timer that writes to readOutput after the end', writesLate, silence, [cancel]],
    ['a timer that writes to a log after the end', { logs: true, ...writesLate }, silence, [cancel]],
  ])('%s', ([, flaws, rule, steps], { expect }) => expectCaught(expect, () => subject(flaws), rule, steps))

  const hooks = { cancel() {}, done: Promise.resolve({ status: 'completed' }) }
  test.for([
    ['an empty label', { label: '', run: () => hooks }],
    ['no run', {}],
    ['an async run', { run: async () => hooks }],
    ['no cancel', { run: () => ({ done: hooks.done }) }],
    ['a log that is none', { run: () => ({ ...hooks, log: [] }) }],
  ])('%s', ([, fields], { expect }) => {
    const make = () => ({ create: () => ({ kind: 'bash', label: 'x', ...fields }) })
    return expectCaught(expect, make, 'the declaration is valid, and run() returns its hooks', [])
  })
})

test.concurrent.for([
  ['a long chain of promises', promiseChain, 'let pending promises run'],
  ['a turn of the event loop', nextTurn, end],
])(
  'a fault that shows after %s is blamed on the step that waits for it',
  async ([, work, step], { expect }) => {
    const run = () => {
      let over = false
      const done = work().then(() => ((over = true), { status: 'completed' }))
      return { done, cancel: () => over && fail('gone') }
    }
    const report = await reportOf({ create: () => ({ kind: 'bash', label: 'x', run }), seed: 1 })
    expect(stepsIn(report), report).toEqual([step, cancel])
  },
)

async function promiseChain() {
  for (let link = 0; link < 100; link++) await Promise.resolve()
}

test.concurrent('the input is shrunk too', async ({ expect }) => {
  const flaws = { cancel: (work) => (work.stop(), work.input.size >= 3 ? fail('big') : undefined) }
  const input = fc.nat(9).map((size) => ({ size }))
  const report = await reportOf({ ...subject(flaws), input })
  expect(report).toContain('Input: {"size":3}')
  expect(stepsIn(report)).toEqual([cancel])
})

test.concurrent.for([1, 2, 3])(
  'a generated schedule loses its needless steps (seed %i)',
  async (seed, { expect }) => {
    const flaws = { durationMs: 5, cancel: (work) => (work.cancels > 2 ? fail('thrice') : work.stop()) }
    const check = () => ({ ...subject(flaws), seed, numRuns: 500 })
    const report = await reportOf(check())
    expect(stepsIn(report), report).toEqual([cancel, cancel, cancel])
    expect(await reportOf(check())).toBe(report)
  },
)

test.concurrent(
  'a leak that spoils the counter blames no innocent input, and the report says why',
  async ({ expect }) => {
    const flaws = { resets: false, ...leaksIf((work) => work.input >= 50) }
    const report = await reportOf({ ...subject(flaws), input: fc.nat(100) })
    expect(Number(/Input: (\d+)/.exec(report)[1])).toBeGreaterThanOrEqual(50)
    expect(report).toContain('isReleased() stays false after the leak')
  },
)
