import { expect, onTestFinished, test, vi } from 'vitest'
import { eventually } from '../../../support/processes.js'
import { bash, call, never } from './model.js'
import { background, startAgent, toolOf } from './support.js'

const contextTokens = 8000
const isSummary = ({ tools }) => tools.length === 0
const tokensOf = ({ body }) => JSON.stringify(body).length / 4
const long = (name) => `${name} ${'word '.repeat(1000)}`
const typesIn = ({ entries }) => entries.map(({ type }) => type)

async function sayUntilSummary({ say, requests }) {
  for (let turn = 1; turn <= 10; turn++) {
    const ending = await say(long(`message-${turn}`))
    if (requests.some(isSummary)) return ending
  }
  throw new Error('no summary was asked for')
}

test('far from the limit the model sees everything', async () => {
  const { say, requests } = await startAgent([call('big')], {
    tools: { big: toolOf(() => 'x'.repeat(100_000)) },
  })
  await say('Go')
  expect(requests[1].last).toHaveLength(100_000)
})

test('oversized results are trimmed first, in the view and not in the log', async () => {
  const big = `first\n${'😀 middle\n'.repeat(5000)}last`
  const { say, requests, log } = await startAgent([[call('big'), bash('echo small')]], {
    contextTokens,
    tools: { big: toolOf(() => big) },
  })
  await say('Go')
  await say('Again')
  expect(requests.map(isSummary)).toEqual([false, false, false])
  const [trimmed, small] = requests[1].results
  expect(trimmed).toMatch(/^first\n.*last$/s)
  expect(trimmed.isWellFormed() && Buffer.byteLength(trimmed) < 1000).toBe(true)
  expect(small).toMatch(/^small\n/)
  expect(requests[2].results).toEqual([trimmed, small])
  expect(log.entries.find(({ type }) => type === 'result').output.value).toBe(big)
  expect(typesIn(log).filter((type) => type === 'trim')).toHaveLength(1)
})

test.each([false, true])(
  'then the oldest part is summarised, with the live jobs (stream: %s)',
  async (stream) => {
    const jobs = [background('sleep 300'), background('true')]
    const started = await startAgent(
      (request) => (isSummary(request) ? 'THE GIST' : request.last === 'Serve' ? jobs : 'ok'),
      { contextTokens, stream },
    )
    const { say, requests, log, told, jobsEnded } = started
    await say('Serve')
    await jobsEnded(1)
    const before = structuredClone(log.entries)
    await sayUntilSummary(started)
    const [summary, after] = requests.slice(-2)
    expect(summary.last).toContain('message-1')
    expect(after.messages[0].content).toMatch(
      /THE GIST\n\nYour live jobs are:\nbash-1 \[bash\] running.* sleep 300$/,
    )
    expect(JSON.stringify(after.messages)).not.toContain('message-1')
    expect(after.last).toBe(log.entries.findLast(({ from }) => from === 'person').text)
    expect(log.entries.slice(0, before.length)).toEqual(before)
    expect(told('text').map(({ text }) => text)).not.toContain('THE GIST')

    await started.close()
    const resumed = await startAgent([], { contextTokens, log })
    await resumed.say('Again')
    expect(resumed.requests[0].messages.slice(0, after.messages.length)).toEqual(after.messages)
  },
)

// The scripted model fails any test in which a call and its result are apart.
test('a long turn stays within the window through many summaries, which restate its goal', async () => {
  let steps = 0
  const calls = () =>
    Array.from({ length: 1 + (steps % 3) }, () => call('read', { name: 'n'.repeat(steps * 37) }))
  const { agent, turnEnded, requests } = await startAgent(
    (request) => (isSummary(request) ? long('gist').repeat(9) : ++steps < 30 ? calls() : 'Done'),
    { contextTokens, maxRounds: 1, tools: { read: toolOf(() => long('result')) } },
  )
  agent.send({ type: 'goal.set', objective: 'Read it all' })
  expect(await turnEnded(1)).toMatchObject({ text: 'Done' })
  expect(requests.filter(isSummary).length).toBeGreaterThan(2)
  expect(Math.max(...requests.map(tokensOf))).toBeLessThan(contextTokens)
  expect(requests.at(-1).messages[0].content).toContain('The goal (active): Read it all')
})

test("the model's own count of tokens brings compaction forward", async () => {
  const denser = (request) => ({ text: 'ok', promptTokens: Math.round(tokensOf(request) * 3) })
  const started = await startAgent(denser, { contextTokens: 3 * contextTokens })
  await sayUntilSummary(started)
  expect(Math.max(...started.requests.map(tokensOf))).toBeLessThan(contextTokens)
})

test.each([
  ['fails', { status: 500, message: 'overloaded' }, 'overloaded'],
  ['is empty', ' ', 'empty summary'],
])('a summary that %s ends the turn, replaces nothing and is tried again', async (_, reply, why) => {
  const summaries = [reply, 'THE GIST']
  const started = await startAgent((request) => (isSummary(request) ? summaries.shift() : 'ok'), {
    contextTokens,
  })
  expect((await sayUntilSummary(started)).error.message).toContain(why)
  expect(typesIn(started.log)).not.toContain('summary')
  await started.say('Again')
  expect(started.requests.at(-1).messages[0].content).toContain('THE GIST')
})

test('a cancel closes the request for a summary', async () => {
  const started = await startAgent((request) => (isSummary(request) ? never() : 'ok'), { contextTokens })
  const turn = sayUntilSummary(started)
  await eventually(() => started.requests.some(isSummary)).toBe(true)
  started.agent.send({ type: 'cancel' })
  expect(await turn).toMatchObject({ reason: 'cancelled' })
  await started.requests.at(-1).closed
  expect(typesIn(started.log)).not.toContain('summary')
})

test('a late step measures no more text than an early one, however many trims lie before it', async () => {
  const measuring = vi.spyOn(Buffer, 'byteLength')
  onTestFinished(() => measuring.mockRestore())
  const work = []
  const read = toolOf(() => {
    work.push(measuring.mock.calls.reduce((sum, [text]) => sum + text.length, 0))
    measuring.mockClear()
    return long('result')
  })
  const { say, log } = await startAgent((request) => (isSummary(request) ? 'THE GIST' : call('read')), {
    contextTokens,
    maxSteps: 70,
    tools: { read },
  })
  await say('Go')
  const [early, late] = [work.slice(10, 30), work.slice(50)].map((steps) => steps.reduce((a, b) => a + b))
  expect(typesIn(log).filter((type) => type === 'trim').length).toBeGreaterThan(15)
  expect(late / early).toBeLessThan(1.3)
})
