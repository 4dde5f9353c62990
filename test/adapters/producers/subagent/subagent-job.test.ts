import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { subagentJob } from 'xstate-jobs/subagent'
import { flush } from '../../../support/core.js'
import { deferred, fakeProvider, never, setUpSubagents } from './support.js'

const throwing = (error) => () => {
  throw error
}

function stubEnv(name, value) {
  vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

test('an answer completes the job, which is labelled with the description', async () => {
  const provider = fakeProvider(({ prompt, description }) => `${description}: ${prompt}`)
  expect(await setUpSubagents().run(provider)).toMatchObject({
    id: 'subagent-1',
    kind: 'subagent',
    label: 'a task',
    status: 'completed',
    text: 'a task: Do it.',
  })
  expect(provider.disposals).toBe(1)
})

test('declaring a job starts nothing', async () => {
  const provider = fakeProvider(never)
  subagentJob({ provider, description: 'a task', prompt: 'Do it.' })
  await flush()
  expect(provider.requests).toEqual([])
})

test('a read gives only the status until disposal is over, and then the answer every time', async () => {
  const disposal = deferred()
  const provider = fakeProvider(() => 'the answer', { dispose: () => disposal.promise })
  const { jobs, start, settled } = setUpSubagents()
  const id = start(provider)
  await flush()
  expect([provider.disposals, jobs.get(id).status, jobs.read(id).text]).toEqual([1, 'running', ''])
  disposal.resolve()
  await settled(id)
  expect([jobs.read(id).text, jobs.read(id).text]).toEqual(['the answer', 'the answer'])
})

describe('failure', () => {
  const boom = new Error('boom')

  test.for([
    ['start throws', { start: throwing(boom) }],
    ['start rejects', { start: () => Promise.reject(boom) }],
  ])('when %s, the job has an id and fails', async ([, more]) => {
    expect(await setUpSubagents().run(fakeProvider(never, more))).toMatchObject({
      status: 'failed',
      detail: 'boom',
    })
  })

  test.for([
    ['an error', boom, 'boom'],
    ['a string', 'boom', 'boom'],
    ['an object with a message', { message: 'boom', headers: { cookie: 'private' } }, 'boom'],
    ['nothing', undefined, 'the provider gave no reason'],
    ['an error with no message', new Error(''), 'the provider gave no reason'],
    ['a value that cannot be printed', Object.create(null), 'the provider gave no reason'],
  ])('a result that rejects with %s fails the job after disposal', async ([, error, detail]) => {
    const provider = fakeProvider(throwing(error))
    expect(await setUpSubagents().run(provider)).toMatchObject({ status: 'failed', detail, text: '' })
    expect(provider.disposals).toBe(1)
  })

  test.for([[''], [' \n'], [{ answer: '' }], [undefined], [null], [42]])(
    '%j is no answer',
    async ([answer]) => {
      expect(await setUpSubagents().run(fakeProvider(() => answer))).toMatchObject({
        status: 'failed',
        detail: 'the subagent gave an empty answer',
      })
    },
  )

  test('a failed disposal fails the job, and keeps its answer', async () => {
    const provider = fakeProvider(() => 'the answer', { dispose: () => Promise.reject(boom) })
    expect(await setUpSubagents().run(provider)).toMatchObject({
      status: 'failed',
      detail: 'clean-up failed: boom',
      text: 'the answer',
    })
  })

  test('a failed result and a failed disposal are both told', async () => {
    const provider = fakeProvider(throwing(new Error('first')), { dispose: throwing(boom) })
    expect((await setUpSubagents().run(provider)).detail).toBe('clean-up failed: boom; before that: first')
  })

  test.for([
    ['the answer itself', () => 'the answer'],
    ['no dispose', () => ({ result: Promise.reject(boom) })],
  ])('a start that gives %s is told what to give', async ([, start]) => {
    expect((await setUpSubagents().run({ name: 'wrong', start })).detail).toContain('{ result, dispose }')
  })
})

test('a label holds no credential', async () => {
  const description = 'call it with Bearer made.up.value'
  const { label } = await setUpSubagents().run(
    fakeProvider(() => 'yes'),
    { description },
  )
  expect(label).toBe('call it with Bearer [redacted]')
})

describe('a diagnostic', () => {
  const detailOf = async (message) => (await setUpSubagents().run(fakeProvider(throwing(message)))).detail

  test.for([
    ['rejected open-sesame-1', 'rejected [redacted]'],
    ['bad key sk-ant-made-up-0123456789', 'bad key [redacted]'],
    ['Authorization: Bearer made.up.value', 'Authorization: Bearer [redacted]'],
    ['at https://ada:made-up@example.com/v1', 'at https://ada:[redacted]@example.com/v1'],
    ['{"api_key":"made-up-value"}', '{"api_key":"[redacted]"}'],
  ])('holds no credential: %s', async ([message, detail]) => {
    stubEnv('VENDOR_TOKEN', 'open-sesame-1')
    expect(await detailOf(message)).toBe(detail)
  })

  test('is one short line, with no part of a credential where it is cut', async () => {
    stubEnv('VENDOR_TOKEN', 'open-sesame-1')
    const detail = await detailOf(`a\n${'x'.repeat(386)} open-sesame-1 ${'y'.repeat(100_000)}`)
    expect(detail).toMatch(/^a x+ \[red\w*…$/)
    expect(Buffer.byteLength(detail)).toBe(400)
  })

  test('of a disposal, or beside an answer, holds none either', async () => {
    const { run } = setUpSubagents()
    const key = 'sk-made-up-0123456789'
    expect((await run(fakeProvider(() => 'yes', { dispose: throwing(key) }))).detail).toMatch(
      /: \[redacted\]$/,
    )
    expect((await run(fakeProvider(() => ({ answer: 'yes', detail: key })))).detail).toBe('[redacted]')
  })
})

describe('cancellation', () => {
  test('reaches a start-up that is still pending, whose rejection is then a kill', async () => {
    const { start, kill } = setUpSubagents()
    const id = start({
      name: 'slow',
      start: ({ signal }) =>
        new Promise((_, reject) => signal.addEventListener('abort', () => reject(new Error('gave up')))),
    })
    expect(await kill(id, 'not needed')).toMatchObject({ status: 'killed', detail: 'not needed' })
  })

  test('awaits a start-up that ignores it, and disposes of the run', async () => {
    const startUp = deferred()
    const dispose = vi.fn()
    const { jobs, start, kill } = setUpSubagents()
    const id = start({ name: 'deaf', start: () => startUp.promise })
    const killed = kill(id)
    await flush()
    expect(jobs.get(id).status).toBe('stopping')
    startUp.resolve({ result: never(), dispose })
    expect((await killed).status).toBe('killed')
    expect(dispose).toHaveBeenCalledOnce()
  })

  test('does not await a result that never comes', async () => {
    const provider = fakeProvider(never)
    const { start, kill } = setUpSubagents()
    const id = start(provider)
    await flush()
    expect((await kill(id)).status).toBe('killed')
    expect([provider.requests[0].signal.aborted, provider.disposals]).toEqual([true, 1])
  })

  test('during disposal does not lose the answer', async () => {
    const disposal = deferred()
    const { start, kill } = setUpSubagents()
    const id = start(fakeProvider(() => 'the answer', { dispose: () => disposal.promise }))
    await flush()
    const ended = kill(id)
    disposal.resolve()
    expect(await ended).toMatchObject({ status: 'completed', text: 'the answer' })
  })

  test('is a failure if disposal fails, because work may be left', async () => {
    const { start, kill } = setUpSubagents()
    const id = start(fakeProvider(never, { dispose: throwing('stuck') }))
    expect(await kill(id)).toMatchObject({ status: 'failed', detail: expect.stringContaining('stuck') })
  })

  test("comes at the job's deadline, or else the provider's", async () => {
    const { run } = setUpSubagents()
    const provider = fakeProvider(never, { timeoutMs: 7 })
    expect(await run(provider)).toMatchObject({ status: 'killed', detail: 'timed out after 7 ms' })
    expect((await run(provider, { timeoutMs: 20 })).detail).toBe('timed out after 20 ms')
  })
})

describe('depth', () => {
  test.for([
    [undefined, undefined, '2'],
    [5, undefined, '4'],
    [5, '1', '0'],
    [1, '5', '0'],
    [undefined, 'many', '2'],
  ])('with maxDepth %s and %s inherited, the child gets %s', async ([maxDepth, inherited, left]) => {
    stubEnv('XSTATE_JOBS_MAX_DEPTH', inherited)
    const provider = fakeProvider((request) => String(request.maxDepth))
    expect((await setUpSubagents().run(provider, { maxDepth })).text).toBe(left)
  })

  test('at the limit there is no job and no run', () => {
    stubEnv('XSTATE_JOBS_MAX_DEPTH', '0')
    const provider = fakeProvider(never)
    const { jobs, start } = setUpSubagents()
    expect(() => start(provider)).toThrow(/delegation depth.*do this work yourself/)
    expect([jobs.list(), provider.requests]).toEqual([[], []])
  })
})

test.for([
  [{ prompt: ' ' }, 'invalid prompt'],
  [{ description: undefined }, 'invalid description'],
  [{ provider: 'codex' }, 'invalid provider'],
  [{ provider: { start() {} } }, 'invalid provider.name'],
  [{ provider: { name: 'a', start() {}, timeoutMs: 0 } }, 'invalid provider.timeoutMs'],
  [{ maxDepth: -1 }, 'invalid maxDepth'],
])('%j is refused by name', ([wrong, message]) => {
  const options = { provider: fakeProvider(never), description: 'a task', prompt: 'Do it.' }
  expect(() => subagentJob({ ...options, ...wrong })).toThrow(message)
})
