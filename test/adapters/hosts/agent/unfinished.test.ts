import { createAnthropic } from '@ai-sdk/anthropic'
import { describe, expect, onTestFinished, test } from 'vitest'
import { everyApi, everyWay, startOn } from './endpoints/index.js'
import { bash, never } from './model.js'
import { gate } from './support.js'

const stream = true
const retrying = { stream, settings: { maxRetries: 1 } }
const repliesIn = ({ entries }) =>
  entries
    .filter(({ type }) => type === 'reply')
    .map(({ content }) => content.map(({ text }) => text).join(''))

describe.each(everyWay)('%s (stream: %s)', (api, stream) => {
  test.each([
    ['length', 'limit on output'],
    ['filter', 'content filter'],
  ])('a call in a reply that stops for %s does not run, and the model is told why', async (stop, why) => {
    const { say, exists, requests, told } = await startOn(api, [{ parts: bash('touch made'), stop }], {
      stream,
    })
    expect(await say('Go')).toMatchObject({ reason: 'answered' })
    expect(exists('made')).toBe(false)
    expect(requests[1].raw).toMatch(new RegExp(`The call did not run[^"]*${why}`))
    expect(told('call.ended')).toMatchObject([{ ok: false }])
  })
})

test('the third cut-off call in a row fails the turn, and the next turn starts afresh', async () => {
  const cut = { parts: bash('touch made'), stop: 'length' }
  const { say, requests } = await startOn('anthropic', [cut, cut, cut, cut])
  expect((await say('Go')).error.message).toContain('raise settings.maxOutputTokens')
  expect(requests).toHaveLength(3)
  expect(await say('Again')).toMatchObject({ reason: 'answered' })
  expect(requests[3].raw.match(/The call did not run/g)).toHaveLength(3)
})

describe.each(everyApi)('a stream from %s', (api) => {
  test('that closes with no stop event is no answer, and its call does not run', async () => {
    const script = [{ parts: ['Half', bash('touch made')], breaks: 'closing' }]
    const { say, exists, log } = await startOn(api, script, { stream })
    expect(await say('Go')).toMatchObject({ reason: 'failed' })
    expect([exists('made'), repliesIn(log)]).toEqual([false, ['Half']])
  })

  test('that reports an overload is retried, and listeners learn that its text is void', async () => {
    const script = [{ parts: 'Half', breaks: 'overload' }, 'Whole']
    const { say, news, log, requests } = await startOn(api, script, retrying)
    expect(await say('Go')).toMatchObject({ reason: 'answered', text: 'Whole' })
    expect(news.slice(1, 4)).toMatchObject([
      { text: 'Half' },
      { type: 'retry', error: { message: 'Overloaded' } },
      { text: 'Whole' },
    ])
    expect([requests[1].raw, repliesIn(log)]).toEqual([requests[0].raw, ['Whole']])
  })

  test.each(['cancel', 'close'])('leaves what the person saw in the log after a %s', async (type) => {
    const script = [{ parts: 'So far', stalls: never() }]
    const { agent, send, log, turnEnded, closed } = await startOn(api, script, { stream })
    agent.on('text', () => agent.send({ type }))
    send('Go')
    await (type === 'close' ? closed : turnEnded(1))
    expect(log.entries.slice(-2)).toMatchObject([{ content: [{ text: 'So far' }] }, { type: 'turn.ended' }])
  })
})

test('a stream that keeps closing early is retried as often as maxRetries says', async () => {
  const { say, requests } = await startOn('anthropic', () => ({ parts: [], breaks: 'closing' }), retrying)
  expect(await say('Go')).toMatchObject({ reason: 'failed' })
  expect(requests).toHaveLength(2)
})

test.each([50, { chunkMs: 50 }])(
  "the host's own time limit of %j ends a stream, which is not retried",
  async (timeout) => {
    const settings = { maxRetries: 1, timeout }
    const { say, told } = await startOn('anthropic', () => ({ parts: 'So', stalls: never() }), {
      stream,
      settings,
    })
    expect(await say('Go')).toMatchObject({ reason: 'failed', error: { name: 'TimeoutError' } })
    expect(told('retry')).toEqual([])
  },
)

test.each([false, true])('a paused turn goes on from the reply so far (stream: %s)', async (stream) => {
  const script = [
    { parts: ['Looking.', { search: 'srvtoolu_1' }], stop: 'pause' },
    [{ found: 'srvtoolu_1' }, 'News'],
  ]
  const tools = { web_search: createAnthropic().tools.webSearch_20250305() }
  const { say, requests } = await startOn('anthropic', script, { stream, tools })
  expect(await say('Go')).toMatchObject({ reason: 'answered', text: 'News' })
  expect(requests[1].body.messages.at(-1).content.at(-1)).toMatchObject({ type: 'server_tool_use' })
  await say('More')
  expect(requests[2].raw).toContain('web_search_tool_result')
})

/** Shortens the 300 s of Node's `fetch`, and gives undici's class of dispatchers. */
async function impatientFetch() {
  await fetch('data:,')
  const key = [2, 1]
    .map((version) => Symbol.for(`undici.globalDispatcher.${version}`))
    .find((it) => globalThis[it])
  const usual = globalThis[key]
  globalThis[key] = new usual.constructor({ headersTimeout: 100, bodyTimeout: 100 })
  onTestFinished(() => void (globalThis[key] = usual))
  return usual.constructor
}

test('a model that is silent for longer than fetch waits is not asked again, and a patient fetch waits for it', async () => {
  const Agent = await impatientFetch()
  const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 })
  const [asked, silence] = [gate(), gate()]
  const patient = await startOn('anthropic', () => (asked.open(), silence.opened.then(() => 'Done')), {
    fetch: (url, init) => fetch(url, { ...init, dispatcher }),
  })
  const answer = patient.say('Go')
  await asked.opened
  const whole = await startOn('anthropic', never, { ...retrying, stream: false })
  const streamed = await startOn('anthropic', () => ({ parts: 'So', stalls: never() }), retrying)
  for (const { error } of await Promise.all([whole.say('Go'), streamed.say('Go')]))
    expect(error.message).toMatch(/^the model was silent.*a fetch that waits longer$/)
  silence.open()
  expect(await answer).toMatchObject({ text: 'Done' })
})
