import { expect, test, vi } from 'vitest'
import { temporaryTools } from 'xstate-jobs/agent'
import { call } from './model.js'
import { startAgent } from './support.js'

const plugins = [temporaryTools]
const input_schema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] }
const define = (more = {}) =>
  call('tool_define', {
    name: 'double',
    description: 'Doubles.',
    input_schema,
    code: 'return { n: args.n * 2 }',
    ...more,
  })

test('the model defines a tool with permission, calls it and drops it', async () => {
  const approve = vi.fn(() => true)
  const script = [
    define(),
    [call('double', { n: 21 }), call('double', { n: 'x' }), call('plugin_list')],
    call('tool_drop', { name: 'double' }),
  ]
  const { say, requests } = await startAgent(script, { plugins, approve })
  await say('Go')
  expect(approve.mock.calls).toMatchObject([[{ name: 'tool_define' }]])
  expect(requests.map(({ tools }) => tools.includes('double'))).toEqual([false, true, true, false])
  expect(requests[2].results.slice(1)).toEqual([
    '{"n":42}',
    expect.stringContaining('expected number'),
    expect.stringMatching(/^jobs \[active\] bash, .*temporary-tools \[active\] .*double$/s),
  ])
})

test('there is none without the opt-in, without permission, or after a restart', async () => {
  const [off, refused] = [await startAgent([define()]), await startAgent([define()], { plugins })]
  const first = await startAgent([define()], { plugins, approve: () => true })
  for (const { say } of [off, refused, first]) await say('Go')
  await first.close()
  const next = await startAgent([], { plugins, log: first.log })
  await next.say('Again')
  const offers = [off, refused, first, next].map(({ requests }) => requests.at(-1).tools.includes('double'))
  expect(offers).toEqual([false, false, true, false])
})

test('a bad definition says why, and defines nothing', async () => {
  const faults = [
    [{ name: 'bash' }, 'named bash already'],
    [{ name: 'goal_report' }, 'named goal_report already'],
    [{ name: 'a b' }, 'letters'],
    [{ code: 'return {' }, 'does not parse'],
    [{ input_schema: { type: 'string' } }, 'must be object'],
    [{ input_schema: { properties: { list: { type: 'array' } } } }, 'an array needs items'],
  ]
  const { say, requests } = await startAgent([faults.map(([bad]) => define(bad))], {
    plugins,
    approve: () => true,
  })
  await say('Go')
  expect(requests[1].results).toEqual(faults.map(([, why]) => expect.stringContaining(why)))
  expect(requests[1].tools).toEqual(requests[0].tools)
})

test("its code has a script's scope and limits, and cannot hold up the host", async () => {
  const code = 'if (args.n === 1) return typeof process + typeof require; for (;;);'
  const script = [define({ code }), [call('double', { n: 1 }), call('double', { n: 2 })]]
  const { say, requests } = await startAgent(script, {
    plugins,
    approve: () => true,
    workflow: { provider: 'spawn', maxBusyMs: 300 },
  })
  await say('Go')
  expect(requests[2].results.slice(1)).toEqual([
    'undefinedundefined',
    expect.stringMatching(/^double failed: .*300 ms/),
  ])
})
