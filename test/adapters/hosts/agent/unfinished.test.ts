import { once } from 'node:events'
import { createServer } from 'node:http'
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

test("the host's own time limit ends a stream, which is not retried", async () => {
  const settings = { maxRetries: 1, timeout: 50 }
  const { say, told } = await startOn('anthropic', () => ({ parts: 'So', stalls: never() }), {
    stream,
    settings,
  })
  expect(await say('Go')).toMatchObject({ reason: 'failed', error: { name: 'TimeoutError' } })
  expect(told('retry')).toEqual([])
})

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

/** Shortens the 300 s of Node's `fetch`, and gives a function that awaits the timeouts of the host's own requests. */
async function impatientFetch() {
  const server = createServer(({ url }, response) => url === '/body' && response.write('some'))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  await fetch('data:,')
  const key = [2, 1]
    .map((version) => Symbol.for(`undici.globalDispatcher.${version}`))
    .find((it) => globalThis[it])
  const usual = globalThis[key]
  globalThis[key] = new usual.constructor({ headersTimeout: 100, bodyTimeout: 100 })
  onTestFinished(() => {
    globalThis[key] = usual
    server.close().closeAllConnections()
  })
  const failureOf = (path) =>
    fetch(`http://127.0.0.1:${server.address().port}${path}`)
      .then((response) => response.text())
      .catch(({ cause }) => cause.code)
  return () => Promise.all(['/headers', '/body'].map(failureOf))
}

test("a model that is silent for longer than fetch waits is asked once, and the host's requests still time out", async () => {
  const timeouts = await impatientFetch()
  const [asked, heard, silence] = [gate(), gate(), gate()]
  const whole = await startOn('anthropic', () => (asked.open(), silence.opened.then(() => 'Done')))
  const streamed = await startOn('responses', [{ parts: 'Done', stalls: silence.opened }], { stream })
  // Made from a listener, as a host may.
  streamed.agent.on('text', () => heard.open(asked.opened.then(timeouts)))
  const turns = Promise.all([whole.say('Go'), streamed.say('Go')])
  expect(await heard.opened).toEqual(['UND_ERR_HEADERS_TIMEOUT', 'UND_ERR_BODY_TIMEOUT'])
  silence.open()
  expect(await turns).toMatchObject([{ text: 'Done' }, { text: 'Done' }])
  expect([whole.requests.length, streamed.requests.length]).toEqual([1, 1])
})
