import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { request } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { startInspector } from 'xstate-jobs/inspector'
import { createFakeJob } from 'xstate-jobs/testing'
import { hasProc } from '../../../support/processes.js'
import { open, watched } from './support.js'

/** Unlike `fetch`, this sends the path and the Host header as they are given. */
async function ask(url, method, path, headers = {}) {
  const { hostname, port } = new URL(url)
  const [response] = await once(request({ hostname, port, method, path, headers }).end(), 'response')
  return { status: response.statusCode, headers: response.headers, body: await text(response) }
}

test.each([
  ['no token', () => ['/']],
  ['a token with one wrong character', ({ pathname }) => [`${pathname.slice(0, -2)}x/`]],
  ['half of the token', ({ pathname }) => [`${pathname.slice(0, 25)}/`]],
  ['another Host', ({ pathname, port }) => [pathname, { host: `example.test:${port}` }]],
  ['a Host without our port', ({ pathname }) => [pathname, { host: '127.0.0.1' }]],
  ['another Origin', ({ pathname }) => [pathname, { origin: 'http://example.test' }]],
  ['an Origin without our port', ({ pathname }) => [pathname, { origin: 'http://127.0.0.1' }]],
  ['an opaque Origin', ({ pathname }) => [pathname, { origin: 'null' }]],
])('a request with %s can neither look, stop nor type', async (_, make) => {
  const { url, jobs, owner, viewer } = await watched()
  const work = createFakeJob({ owner, ignoresCancel: true })
  jobs.start(work)
  const [{ key }] = await viewer.list()
  const [prefix, headers] = make(new URL(url))
  for (const path of [
    '',
    'hosts',
    'jobs',
    'actors',
    'stately',
    `log?job=${key}`,
    `download?job=${key}`,
    `stop?job=${key}`,
    `input?job=${key}`,
  ]) {
    expect(await ask(url, /^stop|^input/.test(path) ? 'POST' : 'GET', prefix + path, headers)).toMatchObject({
      status: 403,
      body: expect.stringContaining('Open the whole address'),
    })
  }
  expect(work.cancels).toEqual([])
})

test.each(['127.0.0.1', 'localhost'])('the page is served as %s, unframed and uncached', async (name) => {
  const { url } = await open()
  const { pathname, port } = new URL(url)
  const host = `${name}:${port}`
  const { status, headers } = await ask(url, 'GET', pathname, { host, origin: `http://${host}` })
  expect(status).toBe(200)
  expect(headers).toMatchObject({
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': expect.stringMatching(/^default-src 'self';.*frame-ancestors 'none'/),
    'cache-control': 'no-store',
    'referrer-policy': 'same-origin',
  })
  expect(headers).not.toHaveProperty('access-control-allow-origin')
})

test('an address that has lost its last slash still leads to the page', async () => {
  const { url } = await open()
  expect(await fetch(url.slice(0, -1))).toMatchObject({ status: 200, url })
})

test("only the page's own files and known jobs are found, and a GET stops nothing", async () => {
  const { url, jobs, owner, viewer } = await watched()
  jobs.start(createFakeJob({ owner }))
  const [{ key }] = await viewer.list()
  for (const path of [
    '../board.js',
    '..%2fboard.js',
    'none.js',
    'log',
    'log?job=x',
    'other-1/jobs',
    `stop?job=${key}`,
  ]) {
    expect((await ask(url, 'GET', new URL(url).pathname + path)).status, path).toBe(404)
  }
  expect((await viewer.stop(key + 100)).status).toBe(404)
  await viewer.untilStatuses('running')
})

test("one inspector's token does not open another", async () => {
  const [one, other] = [await open(), await open()]
  expect((await ask(one.url, 'GET', new URL(other.url).pathname)).status).toBe(403)
})

test.runIf(hasProc)('it listens on 127.0.0.1 and nowhere else', async () => {
  const { port } = new URL((await open()).url)
  const hex = Number(port).toString(16).toUpperCase().padStart(4, '0')
  // A socket on every interface would be under another address here, or in the IPv6 table.
  const listening = new RegExp(`\\w+(?=:${hex} 0+:0000 0A)`, 'g')
  expect(readFileSync('/proc/net/tcp', 'utf8').match(listening)).toEqual(['0100007F'])
})

test('a port in use is refused with a remedy, and is free again after close', async () => {
  const first = await watched()
  const port = Number(new URL(first.url).port)
  await expect(open({ port })).rejects.toMatchObject({
    code: 'invalid-argument',
    message: expect.stringMatching(/cannot listen on port \d+.*EADDRINUSE.*choose another/),
  })
  await first.close()
  expect(first.jobs.start(createFakeJob())).toBe('bash-1')
  // As text, which is how a port comes from the environment.
  expect(new URL((await open({ port: String(port) })).url).port).toBe(String(port))
})

test.each([{ port: 'web' }, { port: -1 }, { port: 1.5 }, { port: 65_536 }, { viewerUrl: 'viewer.html' }])(
  '%j is refused by name',
  async (options) => {
    await expect(startInspector(options)).rejects.toMatchObject({
      code: 'invalid-argument',
      message: expect.stringContaining(`invalid ${Object.keys(options)[0]}: expected`),
    })
  },
)
