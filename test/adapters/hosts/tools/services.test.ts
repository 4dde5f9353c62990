import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { eventually, quote } from '../../../support/processes.js'
import { freePort } from '../../../support/free-port.js'
import { listen } from '../../producers/shell/ports-support.js'
import { gate, setUpTools } from './support.js'

const server = (port) =>
  `${quote(process.execPath)} -e "http.createServer((_, reply) => reply.end()).listen(${port}, '127.0.0.1')"`
const service = 'echo up; sleep 300'
const statuses = ({ jobs, owner }) => jobs.list(owner).map(({ status }) => status)

test('a named command is a background job that every tool finds by its name', async () => {
  const { say } = setUpTools()
  expect(await say('bash', { command: 'cat', name: ' web ' })).toBe('started background job bash-1 (web)')
  await expect(say('bash', { command: 'cat', name: 'web' })).rejects.toThrow('taken by job bash-1')
  await say('job_input', { job_id: 'web', text: 'hello\n' })
  expect(await say('job_wait', { job_ids: ['web'], pattern: 'hello' })).toMatch(/^matched/)
  expect(await say('job_kill', { job_id: '"web"' })).toContain('[status: killed')
  expect(await say('job_output', { job_id: 'web' })).toContain('hello')
})

test('a notice calls a job by its name too', async () => {
  const { finish, notices } = setUpTools()
  await finish('exit 1', { name: 'web' })
  expect(notices.take().text).toContain('background job bash-1 (web)')
})

describe('ready', () => {
  test.for([
    ['a port', (port) => ({ port })],
    ['a bare number', (port) => port],
    ['a quoted number', (port) => `${port}`],
    ['a string of JSON', (port) => `{"port": "${port}"}`],
    ['unused fields', (port) => ({ port, url: '', pattern: null })],
    ['a URL', (port) => ({ port: 0, url: `http://127.0.0.1:${port}/health` })],
    ['a URL with no scheme', (port) => ({ url: `127.0.0.1:${port}` })],
    ['a port and a pattern', (port) => ({ port, pattern: 'booting' })],
  ])('with %s, the answer comes once the server serves', async ([, readyOn]) => {
    const port = await freePort()
    const text = await setUpTools().say('bash', {
      command: `echo booting; ${server(port)}`,
      ready: readyOn(port),
    })
    expect(text).toMatch(/^started background job bash-1; it is ready[^]*booting[^]*\[status: running\]$/)
    expect((await fetch(`http://127.0.0.1:${port}`)).status).toBe(200)
  })

  test('a pattern may be plain text', async () => {
    const input = { command: 'echo "Listening (dev)"; sleep 300', ready: 'Listening (dev)' }
    expect(await setUpTools().say('bash', input)).toContain('it is ready')
  })

  test('with every field unused, the command runs in the foreground', async () => {
    const input = { command: 'echo hi', name: '', ready: { port: 0, url: '', pattern: '' } }
    expect(await setUpTools().say('bash', input)).toMatch(/^hi\n\[status: completed/)
  })

  test('a job that ends first answers with its output, and no notice follows', async () => {
    const { say, notices } = setUpTools()
    const text = await say('bash', { command: 'echo broken; exit 3', ready: await freePort() })
    expect(text).toMatch(/it ended before it was ready\nbroken\n.*exit code: 3/)
    expect(notices.take()).toBeUndefined()
  })

  test("a stranger's port is not readiness, and the job goes on when the wait is up", async () => {
    const { port } = await listen()
    const text = await setUpTools({ defaultWaitMs: 100 }).say('bash', { command: service, ready: port })
    expect(text).toMatch(/not ready after 100 ms[^]*is held by[^]*\[status: running\]/)
  })

  test('a match for notify_on ends the wait for a service that neither serves nor ends', async () => {
    const input = { command: 'echo Failed running; sleep 300', ready: 'listening', notify_on: 'Failed' }
    const text = await setUpTools({ defaultWaitMs: 300_000 }).say('bash', input)
    expect(text).toMatch(
      /not ready .* has printed a match for notify_on[^]*Failed running[^]*\[status: running\]/,
    )
  })

  test('a URL that is not plain HTTP on loopback is refused, and nothing runs', async () => {
    const kit = setUpTools()
    const { port } = await listen()
    // Each would lead to this test's own server, if it were let through.
    for (const start of ['http://[::ffff:127.0.0.1]', 'http://user:word@127.0.0.1', 'ftp://127.0.0.1']) {
      const url = `${start}:${port}/`
      await expect(kit.say('bash', { command: 'true', ready: { url } })).rejects.toThrow('invalid ready.url')
    }
    expect(statuses(kit)).toEqual([])
  })

  test('an aborted call stops its job', async () => {
    const { call, pid, ended } = setUpTools()
    const abort = new AbortController()
    const answer = call('bash', { command: 'echo $$ > pid; sleep 300', ready: 'never' }, abort.signal)
    await pid()
    abort.abort(new Error('enough'))
    await expect(answer).rejects.toThrow('enough')
    expect((await ended('bash-1')).snapshot.status).toBe('killed')
  })
})

describe('job_restart', () => {
  test('it runs the job again as it was declared, awaits its readiness, and owes no notice', async () => {
    const kit = setUpTools()
    const port = await freePort()
    const command = `echo $WORD >> runs; ${server(port)}`
    await kit.say('bash', { command, name: 'web', env: { WORD: 'run' }, ready: port })
    expect(await kit.say('job_restart', { job_id: 'web' })).toMatch(
      /^stopped job bash-1 .*\nstarted background job bash-2 \(web\); it is ready/,
    )
    expect(readFileSync(join(kit.cwd, 'runs'), 'utf8')).toBe('run\nrun\n')
    expect([statuses(kit), kit.notices.take()]).toEqual([['killed', 'running'], undefined])
  })

  test('notify_on carries over, beside ready', async () => {
    const { say, open, notices } = setUpTools()
    const command = `echo up; ${gate}; echo ERROR; sleep 300`
    await say('bash', { command, name: 'web', ready: 'up', notify_on: 'ERROR' })
    await say('job_restart', { job_id: 'web' })
    open()
    await eventually(() => notices.take()?.notifying).toMatchObject([{ id: 'bash-2' }])
  })

  test('it runs a finished job again, and tells how that had ended', async () => {
    const { say, finish } = setUpTools()
    expect(await say('job_restart', { job_id: await finish('exit 3') })).toMatch(
      /had already finished .*exit code: 3.*\nstarted background job bash-2/,
    )
  })

  test('neither an old id nor two calls at once make a second copy', async () => {
    const kit = setUpTools()
    const job_id = await kit.start(service)
    const both = await Promise.allSettled([1, 2].map(() => kit.say('job_restart', { job_id })))
    expect(both.map(({ status }) => status)).toEqual(['fulfilled', 'rejected'])
    await kit.say('job_restart', { job_id })
    expect(statuses(kit)).toEqual(['killed', 'killed', 'running'])
  })

  test('a command that became a job by being slow starts again in the background', async () => {
    const { say, call } = setUpTools({ foregroundMs: 20 })
    const { jobId } = await call('bash', { command: gate })
    expect(await say('job_restart', { job_id: jobId })).toMatch(/started background job bash-2$/)
  })

  test('what a command leaves running keeps its name, its readiness and its restart', async () => {
    const kit = setUpTools()
    const port = await freePort()
    await kit.say('bash', { command: `(${gate}; ${server(port)}) &`, name: 'web' })
    await eventually(() => statuses(kit)).toEqual(['completed', 'running'])
    expect(await kit.say('job_restart', { job_id: 'web' })).toContain('stopped job bash-2')
    await eventually(() => statuses(kit)).toHaveLength(4)
    await kit.say('job_kill', { job_id: 'web' })
    const answer = kit.say('bash', { command: `(${gate}; ${server(port)}) &`, ready: port })
    await eventually(() => statuses(kit)).toHaveLength(6)
    kit.open()
    expect(await answer).toContain('bash-5, which goes on as bash-6; it is ready')
  })

  test('a job whose command these tools do not have is refused, and goes on', async () => {
    const kit = setUpTools()
    const job_id = kit.jobs.start(shellJob({ command: service, owner: kit.owner }))
    await expect(kit.say('job_restart', { job_id })).rejects.toThrow(
      'Nothing was stopped; stop it with job_kill',
    )
    expect(statuses(kit)).toEqual(['running'])
  })
})
