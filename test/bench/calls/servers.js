import assert from 'node:assert/strict'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { get } from 'node:http'
import { freePort } from '../../support/free-port.js'

/** It takes a while to start, and crashes if the service that it depends on does not yet serve. */
const service = `
  import { createServer } from 'node:http'
  import { setTimeout as sleep } from 'node:timers/promises'

  const [name, port, upstreamPort] = process.argv.slice(2)
  const upstream = upstreamPort ? await (await fetch('http://127.0.0.1:' + upstreamPort)).text() : ''
  await sleep(500)
  createServer((request, response) => {
    console.log(request.method, request.url)
    if (request.url === '/orders') console.error('error: the table "orders" does not exist')
    response.end(name + ' ' + upstream)
  }).listen(port, '127.0.0.1')`

/** Gives the port, and the id of the process that serves on it. */
export async function startDevServer({ call, write }) {
  const port = await freePort()
  write('index.html', '<h1>Shop</h1>')
  write('vite.config.mjs', `export default { server: { headers: { 'x-pid': String(process.pid) } } }`)
  const command = `vite --host 127.0.0.1 --port ${port}`
  assertReady(await call('bash', { command, name: 'web', ready: { port } }))
  return { port, pid: await pidServing(port) }
}

export async function restartDevServer(session) {
  const { port, pid } = await startDevServer(session)
  session.countFromHere()
  assertReady(await session.call('job_restart', { job_id: 'web' }))
  assert.notEqual(await pidServing(port), pid)
  assert.throws(() => process.kill(pid, 0), { code: 'ESRCH' }, 'the old server is still there')
}

export async function startServices({ call, write }) {
  write('service.mjs', service)
  let upstreamPort = ''
  for (const name of ['db', 'api', 'web']) {
    const port = await freePort()
    const command = `node service.mjs ${name} ${port} ${upstreamPort}`.trimEnd()
    assertReady(await call('bash', { command, name, ready: { port } }))
    upstreamPort = port
  }
  assert.equal((await request(upstreamPort)).body, 'web api db ')
}

/** The model is busy with something else, and never asks about the service. */
export async function hearOfErrors({ call, write, countFromHere }) {
  const port = await freePort()
  write('service.mjs', service)
  const command = `node service.mjs api ${port}`
  assertReady(await call('bash', { command, name: 'api', ready: { port }, notify_on: 'error' }))
  await request(port)
  assert.doesNotMatch(await call('bash', { command: 'ls' }), /error|GET/)

  countFromHere()
  await request(port, '/orders')
  for (let calls = 0; calls < 10; calls++) {
    if ((await call('bash', { command: 'ls' })).includes('the table "orders" does not exist')) return
  }
  assert.fail('ten answers came without word of the error')
}

function assertReady(answer) {
  assert.match(answer, /; it is ready/)
}

async function pidServing(port) {
  const { headers, body } = await request(port)
  assert.match(body, /@vite\/client[^]*<h1>Shop<\/h1>/)
  return Number(headers['x-pid'])
}

/** One attempt on a new connection, so it fails unless the server serves now. */
async function request(port, path = '/') {
  const [response] = await once(get({ host: '127.0.0.1', port, path, agent: false }), 'response')
  return { headers: response.headers, body: await text(response) }
}
