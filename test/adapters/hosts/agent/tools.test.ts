import { createMCPClient } from '@ai-sdk/mcp'
import { Experimental_StdioMCPTransport as StdioTransport } from '@ai-sdk/mcp/mcp-stdio'
import { dynamicTool, jsonSchema, tool } from 'ai'
import { expect, onTestFinished, test, vi } from 'vitest'
import * as z from 'zod'
import { root } from '../../../support/processes.js'
import { startOn } from './endpoints/index.js'
import { call } from './model.js'
import { startAgent, toolOf } from './support.js'

test("a user's tool is described to the model, and is called as the AI SDK would call it", async () => {
  const execute = vi.fn(({ city, days }) => ({ city, days }))
  const inputSchema = z.object({ city: z.string(), days: z.int().default(1) })
  const { say, requests, jobs } = await startAgent(
    [[call('weather', { city: 7 }), call('weather', { city: 'Oslo' })]],
    {
      tools: { weather: tool({ description: 'Tells the weather.', inputSchema, execute }) },
    },
  )
  await say('Rain?')
  expect(requests[0].body.tools.at(-1).function).toMatchObject({
    name: 'weather',
    description: 'Tells the weather.',
    parameters: { required: ['city'] },
  })
  expect(requests[1].results).toEqual([
    expect.stringContaining('expected string'),
    '{"city":"Oslo","days":1}',
  ])
  const execution = {
    toolCallId: 'call_2',
    abortSignal: expect.any(AbortSignal),
    jobs,
    owner: jobs.owners()[0],
  }
  expect(execute.mock.calls).toEqual([
    [
      { city: 'Oslo', days: 1 },
      { ...execution, messages: [{ role: 'user', content: 'Rain?' }] },
    ],
  ])
})

async function* progress() {
  yield 'working'
  yield 'finished'
}

test.each([
  ['gives nothing', toolOf(() => {}), true, 'null'],
  ['yields', toolOf(progress), true, 'finished'],
  [
    'renders its result',
    toolOf(() => 4, { toModelOutput: ({ output }) => ({ type: 'text', value: `${output} €` }) }),
    true,
    '4 €',
  ],
  [
    'is dynamic',
    dynamicTool({ inputSchema: jsonSchema({ type: 'object' }), execute: () => [1] }),
    true,
    '[1]',
  ],
  [
    'renders an error',
    toolOf(() => 4, { toModelOutput: () => ({ type: 'error-text', value: 'no' }) }),
    false,
    'no',
  ],
  ['throws', toolOf(() => Promise.reject(new Error('no signal'))), false, 'no signal'],
  ['throws what is no Error', toolOf(() => Promise.reject({ code: 7 })), false, '{ code: 7 }'],
  ['gives what is no JSON', toolOf(() => 1n), false, 'BigInt'],
])('a tool that %s gives the model one result, and the turn goes on', async (_, mine, ok, result) => {
  const { say, requests, told } = await startAgent([call('mine')], { tools: { mine }, approve: () => true })
  expect(await say('Go')).toMatchObject({ reason: 'answered' })
  expect(requests[1].results).toEqual([expect.stringContaining(result)])
  expect(told('call.ended')).toMatchObject([{ ok }])
})

const mcpServer = `
  import { McpServer } from '@modelcontextprotocol/server'
  import { StdioServerTransport } from '@modelcontextprotocol/server/stdio'
  import * as z from 'zod'
  const server = new McpServer({ name: 'sums', version: '1.0.0' })
  const inputSchema = z.object({ a: z.number(), b: z.number() })
  server.registerTool('add', { description: 'Adds.', inputSchema }, ({ a, b }) => ({
    content: [{ type: 'text', text: 'the sum is ' + (a + b) }],
  }))
  server.registerTool('peek', { annotations: { readOnlyHint: true } }, () => ({
    content: [{ type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo' + 'A'.repeat(470_001) }],
  }))
  server.registerTool('fail', {}, () => ({ isError: true, content: [{ type: 'text', text: 'no such row' }] }))
  await server.connect(new StdioServerTransport())`

async function mcpClient() {
  const args = ['--input-type=module', '-e', mcpServer]
  const client = await createMCPClient({
    transport: new StdioTransport({ command: process.execPath, args, cwd: root }),
  })
  onTestFinished(() => client.close())
  return client
}

test("an MCP server's tools work as they are, under the policy", async () => {
  const client = await mcpClient()
  const calls = [{ a: 2, b: 3 }, { a: 'two' }, { a: 13, b: 0 }].map((input) => call('add', input))
  const { say, requests } = await startAgent([calls], {
    tools: await client.tools(),
    policy: ({ input }) => (input.a === 13 ? 'deny' : 'allow'),
  })
  await say('Add')
  expect(requests[0].body.tools.at(-3).function).toMatchObject({
    name: 'add',
    parameters: { required: ['a', 'b'] },
  })
  expect(requests[1].results).toEqual([
    expect.stringContaining('the sum is 5'),
    expect.stringContaining('expected number'),
    expect.stringContaining('denied'),
  ])
})

test('dynamic and MCP tools ask, unless they are marked read-only', async () => {
  const client = await mcpClient()
  const schemas = { add: { inputSchema: z.object({ a: z.number(), b: z.number() }) } }
  const dynamic = dynamicTool({ inputSchema: jsonSchema({ type: 'object' }), execute: () => 'ran' })
  const { add: typed } = await client.tools({ schemas })
  const tools = { ...(await client.tools()), typed, dynamic, marked: { ...dynamic, effect: 'reads' } }
  const calls = ['add', 'typed', 'dynamic', 'peek', 'marked'].map((name) => call(name, { a: 1, b: 2 }))
  const approve = vi.fn(() => false)
  const { say, told } = await startAgent([calls], { tools, approve })
  await say('Go')
  expect(approve.mock.calls.map(([{ name }]) => name)).toEqual(['add', 'typed', 'dynamic'])
  expect(told('call.ended').map(({ ok }) => ok)).toEqual([false, false, false, true, true])
})

test("an MCP tool's error is a failure, and its image is an image", async () => {
  const tools = await (await mcpClient()).tools()
  const { say, told, requests } = await startOn('anthropic', [[call('fail'), call('peek')]], {
    tools,
    approve: () => true,
  })
  await say('Go')
  expect(told('call.ended').map(({ ok }) => ok)).toEqual([false, true])
  const [failure, picture] = requests[1].body.messages.at(-1).content
  expect(failure).toMatchObject({ is_error: true, content: 'no such row' })
  expect(picture.content.map(({ type, source }) => [type, source?.data.length])).toEqual([['image', 470_012]])
})

test.for(['onInputStart', 'onInputDelta', 'onInputAvailable'])(
  "a tool's %s is given the whole conversation",
  async (name) => {
    const hook = vi.fn()
    const tools = { look: toolOf(() => 'seen', { [name]: hook }) }
    const { say } = await startAgent(['Hello.', call('look')], { tools, stream: true })
    await say('Hi.')
    await say('Look.')
    expect(hook.mock.calls[0][0].messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user'])
  },
)
