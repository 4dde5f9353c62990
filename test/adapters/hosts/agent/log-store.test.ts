import { expect, test, vi } from 'vitest'
import { createAgent } from 'xstate-jobs/agent'
import { eventually } from '../../../support/processes.js'
import { bash, never } from './model.js'
import { memoryStore, quiet, startAgent } from './support.js'

test('what is sent while the log is being read follows it, and the next agent sees all of it', async () => {
  const log = { id: 'chat', store: memoryStore() }
  const first = await startAgent(['A'], { log })
  await first.say('One')
  expect(() => createAgent({ ...first.options, log })).toThrow(
    expect.objectContaining({ code: 'storage-locked' }),
  )
  first.agent.stop()
  const { agent, send, turnEnded, requests, close } = await startAgent([], { log, maxRounds: 1 })
  send('Two')
  agent.send({ type: 'goal.set', objective: 'Ship' })
  await turnEnded(2)
  await close()
  expect(requests[0].messages.map(({ content }) => content)).toEqual(['One', 'A', 'Two'])
  expect(log.store.logs.get('chat').at(-1)).toMatchObject({ type: 'goal', status: 'paused' })
})

test('a message that is followed at once by close is kept', async () => {
  const store = memoryStore()
  const { send, close } = await startAgent([], { log: { id: 'chat', store } })
  send('Bye')
  await close()
  expect(store.logs.get('chat')).toMatchObject([{ text: 'Bye' }])
})

test('nothing is done that the store has not taken, and nothing is lost or doubled once it does', async () => {
  const store = memoryStore()
  const append = vi.spyOn(store, 'append')
  const breakStore = () => (append.mockRejectedValue(new Error('no connection')), bash('touch made'))
  const { say, exists, close } = await startAgent([breakStore], { log: { id: 'chat', store } })
  expect((await say('One')).error).toMatchObject({
    code: 'storage-failed',
    message: 'the log chat cannot be written: no connection',
  })
  append.mockRestore()
  await say('Two')
  await close()
  expect([
    exists('made'),
    store.logs
      .get('chat')
      .map(({ type }) => type)
      .join(' '),
  ]).toEqual([false, 'input step reply result turn.ended input step reply turn.ended'])
})

test('a cancel ends a turn that waits for the store', async () => {
  const store = { read: () => [], append: vi.fn(never) }
  const { agent, say, requests } = await startAgent([], { ...quiet, log: { id: 'chat', store } })
  const turn = say('Go')
  await eventually(() => store.append.mock.calls).toHaveLength(1)
  agent.send({ type: 'cancel' })
  expect([(await turn).reason, requests]).toEqual(['cancelled', []])
  agent.stop()
})

test.each([
  [() => Promise.reject(new Error('no connection')), 'no connection'],
  [() => [{ type: 'step' }, '{"type":"step"}'], 'entry 1 is damaged'],
  [() => undefined, 'a list of entries'],
])('a log that cannot be read errors the agent, and is not written to (%#)', async (read, why) => {
  const append = vi.fn()
  const { send, closed, jobs } = await startAgent([], { log: { id: 'chat', store: { read, append } } })
  send('Go')
  await expect(closed).rejects.toMatchObject({
    code: 'storage-failed',
    message: expect.stringContaining(why),
  })
  await eventually(() => jobs.owners()).toEqual([])
  expect(append).not.toHaveBeenCalled()
})
