import { copyFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { eventually, scratchDirectory } from '../../../support/processes.js'
import { startOn } from './endpoints/index.js'
import { bash, call, never } from './model.js'
import { memoryStore, startAgent, toolOf } from './support.js'

const jpeg = Buffer.from('ffd8ffe000104a464946', 'hex')
const long = 'word '.repeat(1000)
const count = ({ entries }, wanted) => entries.filter(({ type }) => type === wanted).length

function show({ agent, told, turnEnded }) {
  const next = told('turn.ended').length + 1
  agent.send({ type: 'user.message', text: 'Look', images: [jpeg] })
  return turnEnded(next)
}

describe('thinking that is signed with its prefix', () => {
  const thinks = ({ body }) => (body.tools ? [{ reasoning: 'Hm.' }, 'ok'] : 'THE GIST')
  const thoughtsIn = ({ raw }) => raw.split('"type":"thinking"').length - 1
  const adding =
    (setup) =>
    ({ agent }) =>
      agent.send({ type: 'plugin.add', plugin: { name: 'more', setup } })

  /** One request is refused, and the thinking that follows it is kept. */
  async function goesOn({ say, requests }) {
    expect([await say('Next'), await say('Last')]).toMatchObject([{ text: 'ok' }, { text: 'ok' }])
    expect(requests.filter(({ stale }) => stale)).toHaveLength(1)
    expect(thoughtsIn(requests.at(-1))).toBeGreaterThan(0)
  }

  test.each([
    ['a change of the system text', adding((add) => add.prompt('Be brief.'))],
    [
      'a change of the tools',
      adding((add) =>
        add.tool(
          'more',
          toolOf(() => ''),
        ),
      ),
    ],
    [
      'a compaction',
      async ({ say, log }) => {
        while (count(log, 'summary') === 0) expect(await say(long)).toMatchObject({ text: 'ok' })
      },
    ],
  ])('does not end the session after %s', async (_, change) => {
    const started = await startOn('anthropic', thinks, { contextTokens: 10_000, stream: true })
    await started.say('First')
    await change(started)
    await goesOn(started)
  })

  test('does not end the session after an image is dropped', async () => {
    let takesImages = true
    const started = await startOn('anthropic', (request) =>
      !takesImages && request.raw.includes('"type":"image"')
        ? { refuse: 'Could not process image' }
        : thinks(request),
    )
    await show(started)
    takesImages = false
    await goesOn(started)
  })

  test.each(['resume', 'fork'])('is kept whole by a %s, unless the prompt has changed', async (how) => {
    const next = async ({ close, log, cwd }, system) => (
      await close(),
      startOn('anthropic', thinks, { log: how === 'fork' ? log.fork() : log, cwd, system })
    )
    const first = await startOn('anthropic', thinks)
    await first.say('First')
    const same = await next(first, undefined)
    await same.say('Second')
    expect(same.requests.map(thoughtsIn)).toEqual([1])
    const changed = await next(same, 'Be brief.')
    await goesOn(changed)
    const again = await next(changed, 'Be brief.')
    await again.say('Again')
    expect(again.requests.map(thoughtsIn)).toEqual([2])
  })
})

test.each([
  [503, 'vision backend is overloaded'],
  [500, 'the image service is down, contact support'],
  [401, 'invalid key for image-team'],
  [400, 'the project image-team has no credit'],
])('an image outlasts a %i that says "%s"', async (status, message) => {
  let isDown = true
  const started = await startAgent(() => (isDown ? { status, message } : 'ok'))
  expect(await show(started)).toMatchObject({ reason: 'failed' })
  isDown = false
  await started.say('Again')
  expect(started.requests.at(-1).messages[0].content).toMatchObject([{}, { type: 'image_url' }])
})

test.each([
  [404, 'No endpoints found that support image input'],
  [500, 'image input is not supported'],
  [400, 'the image exceeds the limit of 5 MB'],
])('an image is dropped after a %i that says "%s"', async (status, message) => {
  const started = await startAgent([{ status, message }])
  expect(await show(started)).toMatchObject({ reason: 'answered' })
  expect(count(started.log, 'media.dropped')).toBe(1)
})

test.each([
  ['prompt token count of 9000 exceeds the limit of 8000', 1],
  ['Your request exceeded model token limit: 8000', 1],
  ['Range of input length should be [1, 8000]', 1],
  ['Prompt exceeds max length', 1],
  ['max_tokens of 9000 exceeds the limit of 8000', 0],
])('"%s" leads to %i compaction', async (message, summaries) => {
  const { say, log } = await startAgent(['ok', 'ok', 'ok', { status: 400, message }], {
    preset: [],
    policy: {},
  })
  for (let turn = 0; turn < 3; turn++) await say(long)
  expect(await say(long)).toMatchObject({ reason: summaries ? 'answered' : 'failed' })
  expect(Math.min(1, count(log, 'summary'))).toBe(summaries)
})

describe('a request to Anthropic', () => {
  const marked = (blocks) => blocks.some((block) => block.cache_control)

  test('marks the system prompt, the end of the last request and its own end for the cache', async () => {
    const { say, requests } = await startOn('anthropic', [call('job_list'), call('job_list')])
    await say('Go')
    const { system, messages } = requests[2].body
    expect([system, ...messages.map(({ content }) => content)].map(marked)).toEqual([
      true,
      false,
      false,
      true,
      false,
      true,
    ])
  })

  test("has only the host's cache mark if the host gives one", async () => {
    const cacheControl = { type: 'ephemeral', ttl: '1h' }
    const { say, requests } = await startOn('anthropic', [], {
      settings: { providerOptions: { anthropic: { cacheControl } } },
    })
    await say('Go')
    expect([requests[0].body.cache_control, requests[0].raw.match(/cache_control/g).length]).toEqual([
      cacheControl,
      1,
    ])
  })
})

describe('a log that is resumed after a person was asked', () => {
  const byEvents = { policy: {}, approve: 'events' }
  const didNotRun = expect.stringContaining('The call did not run')

  async function resultsOn(log) {
    const { say, requests } = await startAgent([], { log })
    await say('Again')
    return requests[0].results
  }

  test('tells the model that the calls did not run, after a crash or a stop', async () => {
    const [log, crashed] = ['log', 'crashed'].map((name) => join(scratchDirectory(), `${name}.jsonl`))
    const { agent, send, told } = await startAgent([[bash('true'), call('job_list')]], { ...byEvents, log })
    send('Go')
    await eventually(() => told('approval.requested')).toHaveLength(1)
    copyFileSync(log, crashed)
    agent.stop()
    expect([await resultsOn(crashed), await resultsOn(log)]).toEqual(Array(2).fill([didNotRun, didNotRun]))
  })

  test('never says so of a call that was approved and began', async () => {
    const [store, crashed] = [memoryStore(), memoryStore()]
    const execute = () => (crashed.logs.set('a', store.logs.get('a')), never())
    const { agent, send } = await startAgent([[call('deploy'), call('deploy')]], {
      tools: { deploy: toolOf(execute, { effect: 'runs' }) },
      approve: async () => true,
      log: { id: 'a', store },
    })
    send('Go')
    await eventually(() => crashed.logs.size).toBe(1)
    agent.stop()
    expect(await resultsOn({ id: 'a', store: crashed })).toEqual([
      expect.stringContaining('may have run in part'),
      didNotRun,
    ])
  })
})
