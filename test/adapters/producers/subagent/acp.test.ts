import { expect, test } from 'vitest'
import { acpProvider } from 'xstate-jobs/subagent'
import { acpAgent, setUpSubagents, workspace } from './support.js'

function setUp({ quirk = '', ...options } = {}) {
  const place = workspace()
  const subagents = setUpSubagents()
  const provider = acpProvider({ ...acpAgent(place.cwd, quirk), ...options })
  return { ...place, ...subagents, provider, ask: (prompt) => subagents.run(provider, { prompt }) }
}

test.for([
  ['is what the agent says', 'echo héllo 🌍', 'héllo 🌍'],
  ['leaves out thoughts, and what came before the last tool call', 'work', 'Found it.'],
  ['has every chunk, in order', 'count', Array.from({ length: 500 }, (_, index) => `${index + 1} `).join('')],
  [
    'keeps two messages apart',
    'messages [["a","One"],["a"," done."],["b","Two"],[null,"."]]',
    'One done.\n\nTwo.',
  ],
  ['stands although the agent goes on sending', 'babble', 'done'],
  ['comes once what the agent left running is gone', 'litter', 'done'],
])('the answer %s', async ([, prompt, text]) => {
  const { ask, left } = setUp()
  expect(await ask(prompt)).toMatchObject({ status: 'completed', text })
  expect(left()).toEqual([])
})

test("the session is in the provider's directory", async () => {
  const { ask, cwd } = setUp()
  expect((await ask('where')).text).toBe(cwd)
})

test.for([
  [undefined, 'models', 'small-1'],
  ['large-2', 'models', 'large-2'],
  [' large', 'grouped-models', 'large-2'],
])('with model %j, an agent that offers %s answers with %s', async ([model, quirk, text]) => {
  expect(await setUp({ model, quirk }).ask('model')).toMatchObject({ status: 'completed', text })
})

test.for([
  ['models', 'the agent has no model huge; choose one of small-1, large-2'],
  ['', expect.stringContaining('the agent offers no choice of model')],
])('a model that is not on offer fails the run, rather than let another answer', async ([quirk, detail]) => {
  const { ask, left } = setUp({ model: 'huge', quirk })
  expect(await ask('model')).toMatchObject({ status: 'failed', detail, text: '' })
  expect(left()).toEqual([])
})

test('a line that is not a message is skipped', async () => {
  expect(await setUp({ quirk: 'banner' }).ask('echo hi')).toMatchObject({ status: 'completed', text: 'hi' })
})

const rejected = 'requests for permission rejected: 1'

test.for([
  [undefined, 'allow_once reject_always reject_once', 'reject_once', rejected],
  [undefined, 'allow_once reject_always', 'reject_always', rejected],
  [undefined, 'allow_once', 'cancelled', rejected],
  ['allow', 'allow_always allow_once reject_once', 'allow_once', undefined],
  ['allow', 'allow_always reject_once', 'reject_once', rejected],
])('with permissions %s, a choice of %s gets %s', async ([permissions, kinds, reply, expected]) => {
  const { text, detail } = await setUp({ permissions }).ask(`ask ${kinds}`)
  expect({ text, detail }).toEqual({ text: reply, detail: expected })
})

test.for([
  ['silent', /empty answer/],
  ['stop max_tokens', /stopped before it had finished: max_tokens/],
  ['stop refusal', /refusal/],
  ['stop cancelled', /cancelled/],
  ['crash', /exit code: 7\): out of memory/],
  ['fail', /no credit left on \[redacted\]/],
])('%s is a failure that says why, with no part of an answer', async ([prompt, why]) => {
  const { ask, left } = setUp({ env: { AGENT_KEY: 'open-sesame' } })
  expect(await ask(prompt)).toMatchObject({ status: 'failed', detail: expect.stringMatching(why), text: '' })
  expect(left()).toEqual([])
})

test('an agent that speaks another version is given no prompt', async () => {
  const { ask, left } = setUp({ quirk: 'newer' })
  const detail = 'the agent speaks version 99 of ACP, and only version 1 is supported'
  expect(await ask('echo hi')).toMatchObject({ status: 'failed', detail, text: '' })
  expect(left()).toEqual([])
})

test('an agent that needs a login says so', async () => {
  expect((await setUp({ quirk: 'logged-out' }).ask('echo hi')).detail).toMatch(/Authentication required/)
})

test('a program that exits without a word of the protocol fails with its exit', async () => {
  const { ask } = setUp({ command: 'sh', args: ['-c', 'echo "unknown flag" >&2; exit 2'] })
  expect((await ask('echo hi')).detail).toBe('acp ended without an answer (exit code: 2): unknown flag')
})

test.for([
  ['start-up', 'slow-start'],
  ['the turn', ''],
])('a cancel during %s leaves no process, although the agent ignores it', async ([, quirk]) => {
  const { start, provider, appears, kill, left } = setUp({ quirk })
  const id = start(provider, { prompt: 'hang' })
  await appears('ready')
  // The agent, its command and its parent shell.
  expect(left()).toHaveLength(3)
  expect(await kill(id)).toMatchObject({ status: 'killed', text: '' })
  expect(left()).toEqual([])
})

test('a cancel at once is a kill, and leaves no process', async () => {
  const { start, provider, kill, left } = setUp()
  expect((await kill(start(provider, { prompt: 'hang' }))).status).toBe('killed')
  expect(left()).toEqual([])
})

test('a missing agent says what to do', async () => {
  expect((await setUp({ command: 'no-such-agent' }).ask('hi')).detail).toMatch(
    /no-such-agent was not found.*install that agent/,
  )
})

test('wrong options are refused when the provider is made', () => {
  expect(() => acpProvider({})).toThrow('invalid command')
  expect(() => acpProvider({ command: 'a', permissions: 'yes' })).toThrow('one of reject, allow')
  expect(() => acpProvider({ command: 'a', args: '--acp' })).toThrow('invalid args: expected an array')
})
