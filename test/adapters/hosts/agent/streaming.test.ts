import { expect, test } from 'vitest'
import { eventually } from '../../../support/processes.js'
import { chunk } from './model.js'
import { gate, startAgent } from './support.js'

const stream = { stream: true }

test('text is emitted while the model is still writing, and is logged whole', async () => {
  const rest = gate()
  const raw = async (response) => {
    response.write(chunk({ content: 'Hello ' }))
    response.end(chunk({ content: await rest.opened }, 'stop'))
  }
  const { say, told, log } = await startAgent([{ raw }], stream)
  const turn = say('Hi')
  await eventually(() => told('text')).toHaveLength(1)
  rest.open('there')
  expect(await turn).toMatchObject({ reason: 'answered', text: 'Hello there' })
  expect(told('text').map(({ text }) => text)).toEqual(['Hello ', 'there'])
  expect(log.entries.filter(({ type }) => type === 'reply')).toMatchObject([
    { content: [{ text: 'Hello there' }] },
  ])
})

test('a call whose arguments come in pieces runs once', async () => {
  const piece = (fields) => chunk({ tool_calls: [{ index: 0, id: 'a', function: fields }] })
  const pieces = [piece({ name: 'bash', arguments: '{"comm' }), piece({ arguments: 'and":"echo hi"}' })]
  const raw = (response) => response.end(pieces.join('') + chunk({}, 'tool_calls'))
  const { say, requests } = await startAgent([{ raw }], stream)
  await say('Go')
  expect(requests[1].results).toEqual(['hi\n[status: completed, exit code: 0]'])
})

test('a cancel from a listener ends the text at once, and closes the stream', async () => {
  const raw = (response) => response.write(chunk({ content: 'one' }) + chunk({ content: 'two' }))
  const { agent, say, told, requests } = await startAgent([{ raw }], stream)
  agent.on('text', () => agent.send({ type: 'cancel' }))
  expect(await say('Count')).toMatchObject({ reason: 'cancelled' })
  await requests[0].closed
  expect(told('text')).toEqual([{ type: 'text', text: 'one' }])
})

test.each([
  ['is cut', (response) => response.destroy(), /terminated|process/],
  [
    'reports an error',
    (response) => response.write('data: {"error":{"message":"overloaded"}}\n\n'),
    /overloaded/,
  ],
  ['ends without finishing', (response) => response.end(), /finish/],
])('a stream that %s fails the turn with a reason, and is closed', async (_, end, reason) => {
  const heard = gate()
  const raw = async (response) => {
    response.write(chunk({ content: 'Half an ans' }))
    await heard.opened
    end(response)
  }
  const { agent, say, log, requests } = await startAgent([{ raw }], stream)
  agent.on('text', heard.open)
  expect(await say('Hi')).toMatchObject({ reason: 'failed', error: expect.any(Error) })
  expect(log.entries.at(-1).error).toMatch(reason)
  await requests[0].closed
  expect(await say('Again')).toMatchObject({ reason: 'answered' })
})
