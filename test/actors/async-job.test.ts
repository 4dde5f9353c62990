import { once } from 'node:events'
import { expect, test } from 'vitest'
import { asyncJob } from 'xstate-jobs'
import { flush, setUp } from '../support/core.js'

async function run(work, { kill = false, ...options } = {}) {
  const { jobs, warnings } = setUp()
  const id = jobs.start(asyncJob({ kind: 'bash', label: 'work', ...options }, work))
  if (kill) jobs.kill(id, undefined, 'enough')
  await flush()
  expect(warnings).toEqual([])
  return { ...jobs.get(id), read: () => jobs.read(id).text }
}

const fail = () => {
  throw new Error('broke')
}

test('it streams what is written and then the result, and drops later writes', async () => {
  let writeLater
  const job = await run(async ({ write }) => ((writeLater = write)('one '), 'two'))
  writeLater('three')
  expect([job.status, job.read(), job.read()]).toEqual(['completed', 'one two', ''])
})

test('without streams it reads as its result every time', async () => {
  const job = await run(({ write }) => (write('noise'), 'answer'), { streams: false })
  expect([job.read(), job.read()]).toEqual(['answer', 'answer'])
})

test('an object gives the status, detail and data', async () => {
  const outcome = { status: 'failed', detail: 'HTTP 500', data: { code: 500 } }
  expect(await run(async () => outcome)).toMatchObject(outcome)
})

test.each([fail, async () => fail()])('a throw fails the job (%#)', async (work) => {
  expect(await run(work)).toMatchObject({ status: 'failed', detail: 'broke' })
})

test.each([[7], [{ rows: 1 }], [new Map()], [[]]])(
  'the result %o fails the job with advice',
  async (result) => {
    expect(await run(() => result)).toMatchObject({
      status: 'failed',
      detail: expect.stringContaining('in data'),
    })
  },
)

test.each([
  ['a throw', fail, { status: 'killed', detail: 'enough' }],
  ['an empty return', () => {}, { status: 'killed', detail: 'enough' }],
  ['a result', () => 'made it', { status: 'completed' }],
])('after a cancel, %s decides the ending', async (_, then, ending) => {
  expect(await run(({ signal }) => once(signal, 'abort').then(then), { kill: true })).toMatchObject(ending)
})

test('it is stopping until the work has returned', async () => {
  expect(await run(() => new Promise(() => {}), { kill: true })).toMatchObject({ status: 'stopping' })
})

test('work that is no function is refused', () => {
  expect(() => asyncJob({ kind: 'bash', label: 'x' }, 'work')).toThrow('invalid work')
})

test('a finishedAt that the work returns counts', async () => {
  const { jobs } = setUp()
  const id = jobs.start(asyncJob({ kind: 'bash', label: 'late news' }, () => ({ finishedAt: 42 })))
  expect(await jobs.wait(id, 10)).toMatchObject({ status: 'completed', finishedAt: 42 })
})
