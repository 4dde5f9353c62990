import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { root, scratchDirectory } from '../support/processes.js'
import { cli, held, startSite, tree } from './support/remote.js'

const password = 'open/sesame#1'
const encoded = encodeURIComponent(password)
const locked = () => ['--requirepass', password]
const urlOf = ({ port }, login) => `redis://${login}@127.0.0.1:${port}`

test.for([
  [':not-sesame', 'WRONGPASS'],
  ['nobody:not-sesame', 'WRONGPASS'],
  ['', 'NOAUTH'],
])('the login "%s" is refused at once with %s, and not quoted', async ([login, word]) => {
  const site = await startSite(locked)
  const url = urlOf(site, login)
  const host = site.host({ url })
  const said = [
    inspect([await host.run('true'), await host.run('true'), host.warnings]),
    inspect(await site.worker({ url }).catch((error) => error), { depth: null, showHidden: true }),
  ]
  for (const { ended } of [cli(['run', '--redis', url, 'true']), cli(['worker', '--redis', url])]) {
    const { exitCode, output } = await ended
    expect(exitCode).toBe(1)
    said.push(output)
  }
  for (const text of said) {
    expect(text).toContain(`refused: ${word}`)
    expect(text).not.toContain('sesame')
  }
})

test.for([
  `:${encoded}@ADDRESS/3/`,
  `:${encoded}@ADDRESS/3?ssl_cert_reqs=none&protocol=3&tls=false`,
  `ADDRESS/?db=3&family=4&password=${encoded}`,
])('the URL redis://%s logs in to database 3, and no command sees it', async (typed) => {
  const site = await startSite(locked)
  const redis = `redis://${typed.replace('ADDRESS', `127.0.0.1:${site.port}`)}`
  const flags = ['--pass-env', 'AWS_*', '--pass-env', 'B_TOKEN=b']
  await site.workerProcess({ redis, flags, env: { QUEUE: redis, AWS_SECRET: 'a' } })
  const host = site.host({ url: urlOf(site, `:${encoded}`) + '/3' })
  expect((await host.run('echo $AWS_SECRET $B_TOKEN ${QUEUE-withheld}')).output).toBe('a b withheld\n')
})

test('a password that the server quotes in an error is hidden', async () => {
  const site = await startSite(() => ['--rename-command', 'AUTH', '', '--rename-command', 'HELLO', ''])
  const { detail } = await site.host({ url: urlOf(site, `:${encoded}`), lostAfterMs: 1000 }).run('true')
  expect(detail).toContain('unknown command')
  expect(detail).not.toContain('sesame')
})

test("the password is in no command's environment, stored file or warning", async () => {
  const site = await startSite(locked)
  const url = urlOf(site, `:${encoded}`)
  const env = {
    XSTATE_JOBS_REDIS_PASSWORD: password,
    REDIS_URL: url,
    REDISCLI_AUTH: password,
    A_KEY: 'a',
    B_KEY: 'b',
  }
  const worker = await site.workerProcess({ env, flags: ['--pass-env', 'B_KEY'] })
  const state = scratchDirectory()
  const host = site.host({ url, state })
  const { output } = await host.run('env')
  expect(output.match(/^\w+_KEY=.*/gm)).toEqual(['B_KEY=[redacted]'])
  await host.running(held)
  const files = readdirSync(state, { recursive: true, withFileTypes: true }).filter((file) => file.isFile())
  const stored = files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')).join()
  expect(stored).toContain('remote:default')
  await site.kill()
  await worker.printed('lost the server')
  worker.child.kill('SIGKILL')
  expect([output, stored, (await worker.ended).output, inspect(host.remote)].join()).not.toContain('sesame')
})

test('the ACL rule in the docs is enough for its queue, and for no other', async () => {
  const site = await startSite()
  const [rule] = /^ACL SETUSER .*/m.exec(readFileSync(join(root, 'docs/security.md'), 'utf8'))
  await site.call(...rule.replace('PASSWORD', password).split(' '))
  const url = urlOf(site, `jobs:${encoded}`)
  const worker = await site.worker({ url })
  const host = site.host({ url })
  const id = await host.running(tree)
  host.jobs.kill(id, host.owner)
  expect((await host.ended(id)).status).toBe('killed')
  await host.close()
  await worker.drain()
  expect([await site.call('ACL', 'LOG'), worker.warnings]).toEqual([[], []])
  expect((await site.host({ url, queue: 'another' }).run('true')).detail).toContain('refused: NOPERM')
})

test('a rule that is too narrow is named by the host and by the worker', async () => {
  const site = await startSite()
  await site.call('ACL', 'SETUSER', 'default', '-bzpopmin', '-hset')
  expect((await site.host().run('true')).detail).toMatch(/^could not be queued: .* refused: /)
  const { warnings } = await site.worker()
  await expect.poll(() => warnings.join(), { timeout: 20_000 }).toMatch(/answered: NOPERM .*bzpopmin/)
})

test('rediss:// works with a certificate that Node trusts, and with no other', async () => {
  const folder = scratchDirectory()
  const [key, certificate] = [join(folder, 'key.pem'), join(folder, 'certificate.pem')]
  await execa`openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout ${key} -out ${certificate}`
  const files = ['--tls-cert-file', certificate, '--tls-key-file', key]
  const site = await startSite((port) => [
    '--port',
    0,
    '--tls-port',
    port,
    '--tls-auth-clients',
    'no',
    ...files,
  ])
  const redis = `rediss://127.0.0.1:${site.port}`
  const env = { NODE_EXTRA_CA_CERTS: certificate }
  await site.workerProcess({ redis, env })
  expect(
    await cli(['run', '--redis', `redis://127.0.0.1:${site.port}?ssl=true`, 'echo hi'], env).ended,
  ).toEqual({
    exitCode: 0,
    output: expect.stringContaining('| hi'),
  })
  expect(await cli(['run', '--redis', redis, '--lost-after-ms', '2000', 'true']).ended).toEqual({
    exitCode: 1,
    output: expect.stringMatching(/self.signed certificate/),
  })
})

test.for([
  ['run true --redis=', 'invalid server URL'],
  ['run true --redis http://:sesame@ADDRESS', 'invalid server URL'],
  ['run true --redis redis://:sesame%@ADDRESS', 'invalid server URL'],
  ['mcp --redis redis://ADDRESS#sesame@ADDRESS', 'invalid server URL'],
  ['mcp --redis redis://ADDRESS?sesame@ADDRESS', 'invalid server URL'],
  ['worker --redis redis://:sesame@ADDRESS/first', 'invalid server URL'],
  ['worker --redis ADDRESS --queue a:b', 'invalid queue'],
  ['worker --redis ADDRESS --concurrency 0', 'Expected a whole number'],
  ['worker --redis ADDRESS --cwd /no/such', 'no such directory'],
  ['worker', "required option '--redis <url>'"],
  ['run true --reddis=redis://:sesame@ADDRESS', 'unknown option'],
  ['run true --redis ADDRESS --lost-after-ms 5', 'invalid --lost-after-ms: expected 1,000 to'],
  ['mcp --queue a', 'need --redis'],
])('%s exits 2 with one line', async ([words, complaint]) => {
  const { port } = await startSite()
  const { exitCode, output } = await cli(words.replaceAll('ADDRESS', `127.0.0.1:${port}`).split(' ')).ended
  expect([exitCode, output]).toEqual([2, expect.stringMatching(/^xstate-jobs: .*\n$/)])
  expect(output).toContain(complaint)
  expect(output).not.toContain('sesame')
})

test("the docs' example runs a command on a worker", async () => {
  const { url } = await startSite()
  await execa('tsc', ['--project', 'docs/examples'], { cwd: root, preferLocal: true })
  const { stdout } = await execa(process.execPath, [join(root, 'docs/examples/dist/remote.js'), url], {
    env: { PATH: process.env.PATH },
    extendEnv: false,
  })
  expect(stdout).toBe('completed hello')
})

test('a worker refuses passEnv as one string, which would pass every name that it contains', async () => {
  const site = await startSite()
  await expect(site.worker({ passEnv: 'MY_API_KEY' })).rejects.toThrow('invalid passEnv')
})

test("a worker masks its own credentials and the job's maskEnv before it sends any output", async () => {
  const site = await startSite()
  const env = { A_TOKEN: 'made-up-1', MY_THING: 'made-up-2', HTTPS_PROXY: 'http://ada:made-up-3@127.0.0.1:1' }
  await site.workerProcess({ env, flags: ['--pass-env', 'A_TOKEN'] })
  const { output } = await site.host().run('echo $A_TOKEN $MY_THING $HTTPS_PROXY', { maskEnv: ['MY_THING'] })
  expect(output).toBe('[redacted] [redacted] http://ada:[redacted]@127.0.0.1:1\n')
})
