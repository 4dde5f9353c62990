import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket } from 'ws'
import { createFakeJob } from 'xstate-jobs/testing'
import { eventually } from '../../../support/processes.js'
import { memoryInUse, open, watched } from './support.js'

function dial(url, options = {}) {
  const socket = new WebSocket(url.replace('http', 'ws'), options).on('error', () => {})
  onTestFinished(() => socket.terminate())
  return socket
}

/** The page's end of the connection. */
async function connect(url) {
  const socket = dial(url)
  const answers = []
  socket.on('message', (data) => answers.push(JSON.parse(data)))
  await once(socket, 'open')
  const ask = (id, url) => socket.send(JSON.stringify({ id, method: 'GET', url, body: '' }))
  return { socket, ask, answered: () => answers.map(({ id }) => id) }
}

test.each([
  ['no token', (url) => [new URL('/', url).href]],
  ['a token with one wrong character', (url) => [`${url.slice(0, -2)}x/`]],
  ['another Host', (url) => [url, { headers: { host: `example.test:${new URL(url).port}` } }]],
  ['another Origin', (url) => [url, { origin: 'http://example.test' }]],
  ['an opaque Origin', (url) => [url, { origin: 'null' }]],
])('a WebSocket with %s is refused', async (_, make) => {
  const [error] = await once(dial(...make((await open()).url)), 'error')
  expect(error.message).toContain('403')
})

test('a question that waits holds up no other, and one that is taken back is not answered', async () => {
  const { url, jobs, owner, viewer } = await watched()
  const work = createFakeJob({ owner })
  jobs.start(work)
  const [{ key }] = await viewer.list()
  const { socket, ask, answered } = await connect(url)
  for (const id of [1, 2]) ask(id, `job?job=${key}&wait=4000`)
  socket.send(JSON.stringify({ cancel: 1 }))
  ask(3, 'jobs')
  await eventually(answered).toContain(3)
  await work.settle()
  await eventually(answered).toEqual([3, 2])
})

test.each(['not JSON', 'null', '{"id":1}'])(
  'the message %s ends its own connection only',
  async (message) => {
    const { url, viewer } = await open()
    const { socket } = await connect(url)
    socket.send(message)
    await once(socket, 'close')
    expect(await viewer.list()).toEqual([])
  },
)

test('a page that asks and never reads costs a few answers, and delays no other viewer', async () => {
  const { url, jobs, owner, viewer } = await watched({ maxConcurrentJobsPerOwner: 500 })
  for (let count = 0; count < 500; count++) jobs.start(createFakeJob({ owner, label: 'x'.repeat(2000) }))
  const { socket, ask } = await connect(url)
  const before = await memoryInUse()
  socket.pause()
  for (let id = 0; id < 200; id++) ask(id, 'jobs')
  for (let count = 0; count < 10; count++) expect(await viewer.list()).toHaveLength(500)
  expect((await memoryInUse()) - before).toBeLessThan(15 * 1024 * 1024)
})

test('a host that is ending answers until the last of its viewers has left', async () => {
  const { url, close } = await open()
  const pages = [await connect(url), await connect(url)]
  for (const { ask, answered } of pages) {
    ask(1, 'attend')
    ask(2, 'jobs')
    await eventually(answered).toEqual([2])
  }
  const closed = close()
  pages[0].socket.close()
  await once(pages[0].socket, 'close')
  pages[1].ask(3, 'jobs')
  await eventually(pages[1].answered).toEqual([2, 3])
  pages[1].socket.close()
  await closed
})
