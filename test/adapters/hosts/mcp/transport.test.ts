import { createInterface } from 'node:readline'
import { PassThrough } from 'node:stream'
import { setImmediate as turn } from 'node:timers/promises'
import { describe, expect, onTestFinished, test } from 'vitest'
import { serveMcp } from 'xstate-jobs/mcp'
import { connect } from './support.js'

const request = (id, method, params?) => ({ jsonrpc: '2.0', id, method, params })
const call = (id, name, input = {}) => request(id, 'tools/call', { name, arguments: input })
const cancel = (requestId) => ({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId } })
const refused = (id, why) => ({
  jsonrpc: '2.0',
  id,
  error: { code: -32600, message: expect.stringMatching(why) },
})
const textsOf = ({ result }) => result.content.map(({ text }) => text)

describe('a batch', () => {
  test('gets one array, with a reply for each request and each invalid member', async () => {
    const { ask } = await session()
    const replies = await ask([
      call(1, 'job_list'),
      cancel(99),
      request('b', 'ping'),
      7,
      request(3, 'initialize'),
    ])
    expect(replies).toHaveLength(4)
    expect(replies).toEqual(
      expect.arrayContaining([
        { jsonrpc: '2.0', id: 1, result: { content: [{ type: 'text', text: '(no background jobs)' }] } },
        { jsonrpc: '2.0', id: 'b', result: {} },
        refused(null, 'not a JSON-RPC message'),
        refused(3, 'initialize cannot be in a batch'),
      ]),
    )
  })

  test('of notifications gets nothing, and an empty one gets one error', async () => {
    const { send, ask } = await session()
    send([cancel(99)])
    expect(await ask([])).toEqual(refused(null, 'empty'))
  })

  test('holds up no other request, and does not wait for a member that is cancelled', async () => {
    const { send, ask, start } = await session()
    send([call(1, 'job_wait', { job_ids: [start().id] }), request(2, 'ping')])
    expect(await ask(request(3, 'ping'))).toMatchObject({ id: 3 })
    expect(await ask(cancel(1))).toEqual([{ jsonrpc: '2.0', id: 2, result: {} }])
  })

  test('has its requests refused under a revision without batches', async () => {
    const { ask } = await session('2025-06-18')
    expect(await ask([request(1, 'ping')])).toEqual(refused(1, 'send each message alone'))
  })
})

describe('a cancellation that crosses its result', () => {
  test('has the notices offered again, until a result arrives', async () => {
    const { send, ask, start } = await session()
    await start().finish()
    const [, notice] = textsOf(await ask(call(1, 'job_list')))
    expect(notice).toMatch(/^background job task-1 /)
    for (const id of [1, 2]) {
      send(cancel(id))
      send(cancel(id))
      expect(textsOf(await ask(call(id + 1, 'job_list'))).slice(1)).toEqual([notice])
    }
    expect(textsOf(await ask(call(4, 'job_list')))).toHaveLength(1)
  })

  test('loses neither the output nor the ending that were in the answer', async () => {
    const { send, ask, start } = await session()
    await start().finish()
    await ask(call(1, 'job_output', { job_id: 'task-1' }))
    send(cancel(1))
    expect(textsOf(await ask(call(2, 'job_list'))).slice(1)).toEqual([
      expect.stringMatching(/^Your cancelled call of job_output had answered:\nlast words\n.*completed/),
    ])
  })
})

describe('a message over 10 MiB', () => {
  const input = { command: `: ${'é'.repeat(5.5 * 2 ** 20)}`, id: 'not this one' }

  test('is refused under its own id, in whatever pieces it comes, and the jobs go on', async () => {
    const { stdin, next, ask, start, jobs, owner } = await session()
    const { id } = start()
    const bytes = Buffer.from(`${JSON.stringify(call('big', 'bash', input))}\n`)
    for (let at = 0; at < bytes.length; at += 65_536) stdin.write(bytes.subarray(at, at + 65_536))
    expect(await next()).toEqual(refused('big', 'over 10 MiB'))
    expect(await ask(request(2, 'ping'))).toMatchObject({ id: 2, result: {} })
    expect(jobs.get(id, owner).status).toBe('running')
  })

  test('fails that one call of the official client', async () => {
    const { stdin, stdout } = served()
    const client = await connect(stdout, stdin)
    await expect(client.call('bash', input)).rejects.toThrow('over 10 MiB')
    expect(await client.text('job_list')).toBe('(no background jobs)')
  })
})

function served() {
  const [stdin, stdout] = [new PassThrough(), new PassThrough()]
  const server = serveMcp({ stdin, stdout })
  onTestFinished(server.close)
  return { ...server, stdin, stdout }
}

/** A client that writes its own lines, as the official one sends no batch and no late cancellation. */
async function session(protocolVersion = '2025-03-26') {
  const { stdin, stdout, jobs, owner } = served()
  const lines = createInterface(stdout)[Symbol.asyncIterator]()
  const send = (message) => stdin.write(`${JSON.stringify(message)}\n`)
  const next = async () => JSON.parse((await lines.next()).value)
  const ask = (message) => (send(message), next())
  await ask(
    request(0, 'initialize', {
      protocolVersion,
      capabilities: {},
      clientInfo: { name: 'test', version: '1' },
    }),
  )

  function start() {
    let end
    const done = new Promise((resolve) => (end = resolve))
    const run = () => ({ done, cancel: () => end({ status: 'killed' }) })
    const id = jobs.start({ kind: 'task', label: 'work', owner, run })
    return { id, finish: () => (end({ status: 'completed', output: 'last words' }), turn()) }
  }
  return { stdin, jobs, owner, send, next, ask, start }
}
