import { expect, onTestFinished, test, vi } from 'vitest'
import { eventually, processesIn } from '../../../support/processes.js'
import { bash, call, never } from './model.js'
import { background, gate, startAgent, toolOf } from './support.js'

const ofType = (type) => expect.objectContaining({ type })

test.each([false, true])('a turn runs a command and answers with its result (stream: %s)', async (stream) => {
  const { say, requests, news } = await startAgent([bash('echo hi; exit 3'), 'Done.'], {
    stream,
    system: 'Be brief.',
    settings: { temperature: 0.5 },
  })
  await say('Greet me')
  expect(requests[0].body.messages[0].content).toMatch(/^Be brief\.\n\nStart servers/)
  expect(requests[0].body.temperature).toBe(0.5)
  expect(requests[0].tools).toEqual([
    'bash',
    'job_output',
    'job_list',
    'job_kill',
    'job_wait',
    'job_input',
    'job_restart',
  ])
  expect(requests[1].last).toBe('hi\n[status: completed, exit code: 3]')
  const result = { type: 'text', value: requests[1].last }
  expect(news).toEqual([
    { type: 'turn.started', cause: 'message' },
    ofType('usage.changed'),
    { type: 'call.started', id: 'call_1', name: 'bash', input: { command: 'echo hi; exit 3' } },
    { type: 'call.ended', id: 'call_1', name: 'bash', ok: true, denied: false, result },
    ofType('step.ended'),
    { type: 'text', text: 'Done.' },
    ofType('usage.changed'),
    ofType('step.ended'),
    { type: 'turn.ended', reason: 'answered', text: 'Done.' },
  ])
})

test("safe calls share a bounded pool, and their results keep the model's order", async () => {
  const gates = { a: gate(), b: gate(), c: gate() }
  const started = []
  const read = toolOf(({ name }) => (started.push(name), gates[name].opened), { effect: 'reads' })
  const { say, requests } = await startAgent([['a', 'b', 'c'].map((name) => call('read', { name }))], {
    tools: { read },
    maxParallelCalls: 2,
  })
  const turn = say('Read')
  await eventually(() => started).toEqual(['a', 'b'])
  gates.b.open('B')
  await eventually(() => started).toEqual(['a', 'b', 'c'])
  gates.c.open('C')
  gates.a.open('A')
  await turn
  expect(requests[1].results).toEqual(['A', 'B', 'C'])
})

test('a wide pool runs all its calls at once, without a warning', async () => {
  const all = gate()
  let started = 0
  const read = toolOf(() => (++started === 20 && all.open('read'), all.opened), { effect: 'reads' })
  const { say, requests } = await startAgent([Array(20).fill(call('read'))], {
    tools: { read },
    maxParallelCalls: 20,
  })
  await say('Read')
  expect(requests[1].results).toEqual(Array(20).fill('read'))
})

test('any other call runs alone, after those before it and before those after it', async () => {
  const order = []
  const execute = async ({ name }) => {
    order.push(`+${name}`)
    await new Promise((resolve) => setImmediate(resolve))
    order.push(`-${name}`)
  }
  const calls = ['read', 'read', 'write', 'write', 'read'].map((tool, index) =>
    call(tool, { name: `${index}` }),
  )
  const { say } = await startAgent([calls], {
    tools: { read: toolOf(execute, { effect: 'reads' }), write: toolOf(execute) },
  })
  await say('Go')
  expect(order.join(' ')).toBe('+0 +1 -0 -1 +2 -2 +3 -3 +4 -4')
})

test('the step cap ends a turn with every call answered, and the next turn has all its steps', async () => {
  const { say, requests } = await startAgent(() => call('job_list'), { maxSteps: 3 })
  expect(await say('Loop')).toMatchObject({ reason: 'step-cap' })
  expect(requests).toHaveLength(3)
  await say('Again')
  expect(requests).toHaveLength(6)
  expect(requests[3].results).toEqual(Array(3).fill('(no background jobs)'))
})

test('a message that comes during a call follows its result, in the same turn', async () => {
  const { say, send, requests, told } = await startAgent([call('slow')], {
    tools: { slow: toolOf(() => (send('And this'), 'result')) },
  })
  await say('Go')
  expect(requests[1].messages.slice(-2).map(({ content }) => content)).toEqual(['result', 'And this'])
  expect(told('turn.ended')).toHaveLength(1)
})

test('a message that comes while the model answers gets another step', async () => {
  const { say, send, requests } = await startAgent([() => (send('Wait'), 'First'), 'Second'])
  expect(await say('Go')).toMatchObject({ text: 'Second' })
  expect(requests[1].messages.map(({ content }) => content)).toEqual(['Go', 'First', 'Wait'])
})

test.each([false, true])(
  'a cancel closes the request, and the agent goes on (stream: %s)',
  async (stream) => {
    const { agent, say, requests, requested } = await startAgent([never], { stream })
    const turn = say('Think')
    await requested(1)
    agent.send({ type: 'cancel' })
    expect(await turn).toMatchObject({ reason: 'cancelled' })
    await requests[0].closed
    expect(await say('Again')).toMatchObject({ reason: 'answered' })
  },
)

test('a cancel stops the running command, skips the later calls and leaves the jobs', async () => {
  const calls = [background('exec sleep 300'), bash('touch began; sleep 300 & wait'), bash('touch later')]
  const { agent, say, requests, exists, cwd, allJobs } = await startAgent([calls])
  const turn = say('Go')
  await eventually(() => exists('began')).toBe(true)
  agent.send({ type: 'cancel' })
  agent.send({ type: 'cancel' })
  expect(await turn).toMatchObject({ reason: 'cancelled' })
  // The background command and its parent.
  expect(processesIn(cwd)).toHaveLength(2)
  expect(allJobs()).toMatchObject([{ status: 'running' }])
  await say('What happened?')
  expect(requests[1].results.slice(1)).toEqual([
    'The turn was cancelled while the call ran. It may have run in part.',
    'The turn was cancelled, and the call did not run.',
  ])
  expect(exists('later')).toBe(false)
})

test('a result that comes after a cancel counts, and a message sent meanwhile opens the next turn', async () => {
  const late = toolOf(() => {
    agent.send({ type: 'cancel' })
    send('Instead')
    return 'finished anyway'
  })
  const { agent, send, say, requests, turnEnded } = await startAgent([call('late')], { tools: { late } })
  expect(await say('Go')).toMatchObject({ reason: 'cancelled' })
  await turnEnded(2)
  expect(requests[1]).toMatchObject({ results: ['finished anyway'], last: 'Instead' })
})

test('a tool that ignores a cancel is abandoned', async () => {
  const { agent, say, told, requests } = await startAgent([call('deaf')], { tools: { deaf: toolOf(never) } })
  const turn = say('Go')
  await eventually(() => told('call.started')).toHaveLength(1)
  onTestFinished(() => void vi.useRealTimers())
  vi.useFakeTimers({ toFake: ['setTimeout'] })
  agent.send({ type: 'cancel' })
  vi.runAllTimers().useRealTimers()
  expect(await turn).toMatchObject({ reason: 'cancelled' })
  await say('And?')
  expect(requests[1].results).toEqual([expect.stringContaining('may have run in part')])
})

test.each([false, true])('a model error ends the turn, not the agent (stream: %s)', async (stream) => {
  const refusal = { status: 401, message: 'wrong key sk-abcdefgh12345678' }
  const { say, log, requests } = await startAgent([refusal, 'Better'], { stream })
  expect(await say('One')).toMatchObject({ reason: 'failed', error: { statusCode: 401 } })
  expect(log.entries.at(-1)).toMatchObject({ reason: 'failed', error: 'wrong key [redacted]' })
  expect(await say('Two')).toMatchObject({ reason: 'answered', text: 'Better' })
  expect(requests[1].messages.map(({ content }) => content)).toEqual(['One', 'Two'])
})

test.each([
  ['length', false, 'raise settings.maxOutputTokens'],
  ['length', true, 'raise settings.maxOutputTokens'],
  ['content_filter', false, 'content filter'],
  ['error', true, 'with an error'],
])('a reply that stops with %s is no answer, and is kept (stream: %s)', async (finish, stream, why) => {
  const { say, requests } = await startAgent([{ text: 'The bugs are', finish }], { stream })
  expect(await say('List them.')).toMatchObject({
    reason: 'failed',
    error: { message: expect.stringContaining(why) },
  })
  expect((await say('Go on.')).reason).toBe('answered')
  expect(requests[1].messages.map(({ content }) => content)).toEqual(['List them.', 'The bugs are', 'Go on.'])
})

test('an empty reply ends the turn, and is not sent back', async () => {
  const { say, requests } = await startAgent([''])
  expect(await say('One')).toMatchObject({ reason: 'answered', text: '' })
  await say('Two')
  expect(requests[1].messages.map(({ role }) => role)).toEqual(['user', 'user'])
})

test.each([false, true])('each malformed call gets one result that says why (stream: %s)', async (stream) => {
  const calls = [
    call('shell'),
    call('bash', { workdir: '.' }),
    call('bash', '{"command": '),
    call('job_list', ''),
  ]
  const { say, requests } = await startAgent([calls], { stream })
  expect(await say('Go')).toMatchObject({ reason: 'answered' })
  expect(requests[1].results).toEqual([
    expect.stringMatching(/unavailable tool 'shell'.*bash/),
    expect.stringMatching(/command/),
    expect.stringMatching(/JSON/),
    '(no background jobs)',
  ])
})

test('arguments as models really write them work', async () => {
  const { say, requests } = await startAgent([bash('true', { run_in_background: 'true', workdir: null })])
  await say('Go')
  expect(requests[1].last).toBe('started background job bash-1')
})

test.each(['', ' \n', undefined, 7])('a message of %j is refused, and opens no turn', async (text) => {
  const { send, news, isIdle, log } = await startAgent([])
  send(text)
  expect(news).toEqual([{ type: 'refused', message: 'user.message needs some text as its text' }])
  expect([isIdle(), log.entries]).toEqual([true, []])
})
