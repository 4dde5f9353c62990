// The endpoints fail any test in which a request is one that the real provider would refuse.
import { randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createAnthropic } from '@ai-sdk/anthropic'
import * as ai from 'ai'
import { describe, expect, test, vi } from 'vitest'
import { runHost, scratchDirectory } from '../../../support/processes.js'
import { apis, everyApi, everyWay, startOn } from './endpoints/index.js'
import { call } from './model.js'
import { toolOf } from './support.js'

const onAi7 = process.env.AI_MAJOR === '7'
const png = Buffer.concat([Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'), randomBytes(350_000)])
const base64 = png.toString('base64')
const image = onAi7
  ? { type: 'file', mediaType: 'image/png', data: { type: 'data', data: png } }
  : { type: 'image-data', mediaType: 'image/png', data: base64 }
const giving = (...value) => toolOf(() => {}, { toModelOutput: () => ({ type: 'content', value }) })
const long = (name) => `${name} ${'word '.repeat(1000)}`
const isSummary = ({ body }) => !body.tools

test('these tests, and the hosts that they spawn, run on the version of the AI SDK that they say', async () => {
  const host = runHost(`console.log(String('StreamProviderError' in (await import('ai'))))`)
  expect((await host.ended).output).toBe(`${onAi7}\n`)
  expect('StreamProviderError' in ai).toBe(onAi7)
})

describe.each(everyWay)('%s (stream: %s)', (api, stream) => {
  test.each([
    [
      'an error with no message, blank text and half a surrogate pair',
      ['fails', 'blank', 'halves'].map((name) => call(name)),
    ],
    ['a reply of reasoning alone', { reasoning: 'Hm.' }],
    ['whitespace before a call', ['\n\n', call('job_list')]],
    [
      'calls with a dot in the name, or a list as arguments',
      [call('functions.job_list'), call('job_list', [])],
    ],
  ])('accepts the requests after %s', async (_, reply) => {
    const tools = {
      fails: toolOf(() => Promise.reject(new Error(''))),
      blank: giving({ type: 'text', text: '' }),
      halves: toolOf(() => '😀'.slice(0, 1)),
    }
    const { say } = await startOn(api, [reply], { stream, tools })
    expect([await say('One'), await say('Two')]).toMatchObject([{ reason: 'answered' }, { text: 'ok' }])
  })
})

test('a server call with no result is not sent back', async () => {
  const tools = { web_search: createAnthropic().tools.webSearch_20250305() }
  const { say, requests } = await startOn('anthropic', [['Looking.', { search: 'srvtoolu_1' }]], { tools })
  await say('One')
  expect(await say('Two')).toMatchObject({ reason: 'answered' })
  expect(requests[1].body.messages[1].content).toMatchObject([{ text: 'Looking.' }])
})

describe.each(everyApi)('%s', (api) => {
  test('accepts a log that already holds all of those', async () => {
    const called = (toolName, more) => ({
      type: 'tool-call',
      toolCallId: 'a.b:0',
      toolName,
      input: {},
      ...more,
    })
    const providerOptions = { anthropic: { signature: 'signed' }, openai: { itemId: 'rs_1' } }
    const turns = [
      [[{ type: 'reasoning', text: 'Hm.', providerOptions }]],
      [[{ type: 'text', text: ' ' }, called('a.b')], { type: 'error-text', value: '' }],
      [[called('job_list', { input: null })], { type: 'text', value: 'Kept \ud83d' }],
      [[called('web_search', { toolCallId: 'srvtoolu_1', providerExecuted: true })]],
      [[called('job_list')]],
    ]
    const entries = turns.flatMap(([content, output]) => [
      { type: 'input', from: 'person', text: 'Go' },
      { type: 'step' },
      { type: 'reply', content },
      ...(output ? [{ type: 'result', output }] : []),
      { type: 'turn.ended', reason: 'failed' },
    ])
    const log = join(scratchDirectory(), 'session.jsonl')
    const lines = [{ format: 'xstate-jobs/session', version: 1 }, ...entries]
    writeFileSync(log, lines.map((line) => `${JSON.stringify({ at: 1, ...line })}\n`).join(''))
    const { say, requests } = await startOn(api, [], { log })
    expect(await say('Again')).toMatchObject({ reason: 'answered' })
    expect(requests[0].raw).toContain('Kept')
  })

  test('is offered a tool with a dot in its name, which the host knows by its own', async () => {
    const execute = vi.fn(() => 'read')
    const { say, told } = await startOn(api, [call('files_read'), call('files.read')], {
      tools: { 'files.read': toolOf(execute, { effect: 'runs' }), ['long'.repeat(40)]: toolOf(execute) },
      policy: { 'files.read': 'allow' },
    })
    await say('Go')
    expect(told('call.ended')).toMatchObject(Array(2).fill({ name: 'files.read', ok: true }))
    expect(execute).toHaveBeenCalledTimes(2)
  })

  test('is sent an image of 350 kB whole and as an image, also when the text beside it is trimmed', async () => {
    const tools = { look: giving({ type: 'text', text: 'text '.repeat(100_000) }, image) }
    const { say, requests } = await startOn(api, [call('look')], { tools })
    await say('Go')
    const asImage =
      api === 'anthropic' ? `"image/png","data":"${base64}"` : `url":"data:image/png;base64,${base64}"`
    expect(requests[1].raw.includes(asImage)).toBe(true)
    expect(requests[1].raw.length - base64.length).toBeLessThan(30_000)
  })

  test('is told in words of an image that it has refused', async () => {
    const refusal = { refuse: 'Could not process image' }
    const { say, requests } = await startOn(api, [call('look'), refusal], { tools: { look: giving(image) } })
    expect([await say('One'), await say('Two')]).toMatchObject([{ text: 'ok' }, { text: 'ok' }])
    expect(requests[3].raw.length).toBeLessThan(30_000)
    expect(requests[3].raw).toContain(
      '[image/png, left out because the provider refused it: Could not process',
    )
  })
})

/** A model whose window is far smaller than `contextTokens` says. */
const small = (api) => (request) =>
  request.raw.length > 30_000 ? { refuse: apis[api].tooLong } : isSummary(request) ? 'THE GIST' : 'ok'

test.each(everyWay)(
  'a request that %s finds too long is compacted and sent again (stream: %s)',
  async (api, stream) => {
    const { say, requests } = await startOn(api, small(api), { stream })
    for (let turn = 1; turn <= 12; turn++) expect(await say(long(turn))).toMatchObject({ text: 'ok' })
    expect(requests.at(-1).raw).toContain('THE GIST')
    expect(requests.filter(({ raw }) => raw.length > 30_000)).toHaveLength(1)
  },
)

test('a session that moves to a smaller window is summarised in parts, and none is skipped', async () => {
  const first = await startOn('anthropic', [])
  const names = Array.from({ length: 20 }, (_, index) => `message-${index}.`)
  for (const name of names) await first.say(long(name))
  await first.close()
  const { say, requests } = await startOn('anthropic', small('anthropic'), { log: first.log })
  expect(await say('Again')).toMatchObject({ text: 'ok' })
  const read = requests.filter(({ raw }) => raw.length <= 30_000).map(({ raw }) => raw)
  expect(names.filter((name) => !read.join().includes(name))).toEqual([])
})

test('a message that no window holds fails its own turn, and not the next', async () => {
  const { say, requests } = await startOn('anthropic', small('anthropic'))
  expect((await say('word '.repeat(20_000))).error.message).toContain('prompt is too long')
  expect(requests).toHaveLength(1)
  expect(await say('Shorter')).toMatchObject({ text: 'ok' })
})

test.each(everyWay)('a summary that %s cuts off is not used (stream: %s)', async (api, stream) => {
  const cut = { parts: 'THE GI', stop: 'length' }
  const summaries = [cut, cut, cut, 'THE GIST']
  const { say, log, requests } = await startOn(
    api,
    (request) => (isSummary(request) ? summaries.shift() : 'ok'),
    {
      stream,
      contextTokens: 8000,
    },
  )
  let ending
  for (let turn = 1; turn <= 10 && summaries.length === 4; turn++) ending = await say(long(turn))
  expect(ending.error.message).toContain('summary is unfinished')
  expect(await say('Again')).toMatchObject({ text: 'ok' })
  expect(requests.at(-2).raw).toMatch(/at most \d+ words/)
  expect(log.entries.filter(({ type }) => type === 'summary')).toMatchObject([
    { text: expect.stringContaining('THE GIST') },
  ])
})
