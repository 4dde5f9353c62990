import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually, scratchDirectory } from '../../../support/processes.js'
import { cli } from '../cli/cli.js'
import { serve } from './support.js'

const sleeper = { command: 'sleep 600', run_in_background: true }

test('by default no wait and no foreground command lasts 60 s', async () => {
  const { client, text } = await serve()
  expect((await client.listTools()).tools[0].description).toContain('still running after 30000 ms')
  await text('bash', { command: 'true', run_in_background: true })
  const shortened = 'wait shortened to 50000 ms'
  expect(await text('job_wait', { job_ids: ['bash-1'], timeout_ms: 60_000 })).toContain(shortened)
  expect(await text('job_output', { job_id: 'bash-1', wait: true, timeout_ms: 60_000 })).toContain(shortened)
})

test('--max-wait-ms caps a long wait and the default one', async () => {
  const { text } = await serve({ flags: ['--max-wait-ms', '40'] })
  await text('bash', sleeper)
  expect(await text('job_wait', { job_ids: ['bash-1'] })).toContain('timed out after 40 ms')
  expect(await text('job_wait', { job_ids: ['bash-1'], timeout_ms: 600_000 })).toContain('shortened to 40 ms')
})

test('--cwd is where commands run, and what workdir is relative to', async () => {
  const directory = scratchDirectory()
  mkdirSync(join(directory, 'inner'))
  const { text } = await serve({ flags: ['--cwd', directory] })
  expect(await text('bash', { command: 'pwd' })).toContain(`${directory}\n`)
  expect(await text('bash', { command: 'pwd', workdir: 'inner' })).toContain(`${directory}/inner\n`)
})

test('in --cwd, ~ is the home folder', async () => {
  const home = scratchDirectory()
  mkdirSync(join(home, 'project'))
  const { text } = await serve({ flags: ['--cwd', '~/project'], env: { HOME: home } })
  expect(await text('bash', { command: 'pwd' })).toContain(`${home}/project\n`)
})

test('--pass-env passes on the credentials that it names, and no others', async () => {
  const env = { A_KEY: 'a', B_TOKEN: 'b', C_SECRET: 'c', D_PASSWORD: 'd', PLAIN: 'e' }
  const { text } = await serve({ env, flags: ['--pass-env', 'A_KEY,B_TOKEN', '--pass-env', 'C_SECRET'] })
  const command = 'echo "$A_KEY $B_TOKEN $C_SECRET ${D_PASSWORD-withheld} $PLAIN"'
  expect(await text('bash', { command })).toMatch(/^a b c withheld e\n/)
})

test('--pass-env takes a pattern or a value, and warns of a name that passes nothing', async () => {
  const env = { AWS_SECRET_ACCESS_KEY: 'a', B_TOKEN: 'b' }
  const flags = ['--pass-env', 'AWS_*,MISSING_KEY', '--pass-env', 'C_TOKEN=c, d=e']
  const { text, written } = await serve({ env, flags })
  const command = 'echo "$AWS_SECRET_ACCESS_KEY|${B_TOKEN-withheld}|$C_TOKEN" | tr a-z A-Z'
  expect(await text('bash', { command })).toMatch(/^A\|WITHHELD\|C, D=E\n/)
  expect(written.stderr).toMatch(
    /^xstate-jobs: --pass-env MISSING_KEY passes nothing, [^\n]*\n[^\n]*: B_TOKEN; .*\n$/,
  )
})

test('the person and the model are told the withheld names at the start, and never a value', async () => {
  const { client, written } = await serve({ env: { DATABASE_URL: 'postgres://app:hunter22@localhost/shop' } })
  expect((await client.listTools()).tools[0].description).toMatch(/do not get .*: DATABASE_URL\.$/)
  await eventually(() => written.stderr).toMatch(
    /^xstate-jobs: commands do not get .*: DATABASE_URL; .*--pass-env/,
  )
  expect(written.stderr).not.toContain('hunter22')
})

test('every duration takes a unit, and --grace-ms may be 0', async () => {
  const flags = ['--foreground-ms', '1m', '--max-wait-ms', '30s', '--grace-ms', '0']
  const { client, text } = await serve({ flags })
  expect((await client.listTools()).tools[0].description).toContain('after 60000 ms')
  await text('bash', { command: 'true', run_in_background: true })
  expect(await text('job_wait', { job_ids: ['bash-1'], timeout_ms: 60_000 })).toContain('to 30000 ms')
})

test('--max-jobs refuses one job more', async () => {
  const { call, text } = await serve({ flags: ['--max-jobs', '1'] })
  expect(await text('bash', sleeper)).toContain('started')
  expect(await call('bash', sleeper)).toMatchObject({
    isError: true,
    content: [{ text: expect.stringMatching(/limit/) }],
  })
})

test('--output-limit-bytes bounds an answer', async () => {
  const { text } = await serve({ flags: ['--output-limit-bytes', '400'] })
  const answer = await text('bash', { command: 'seq 1000' })
  expect(answer).toMatch(/job_output[^]*exit code: 0/)
  expect(Buffer.byteLength(answer)).toBeLessThanOrEqual(400)
})

test('--foreground-ms is when a slow command becomes a job', async () => {
  const { text } = await serve({ flags: ['--foreground-ms', '30'] })
  expect(await text('bash', { command: 'sleep 600' })).toContain('job bash-1 (still running after 30 ms')
})

test('--grace-ms is how long a job may outlast SIGTERM', async () => {
  const outcomes = ['20', '9000'].map(async (graceMs) => {
    const { text } = await serve({ flags: ['--grace-ms', graceMs] })
    const command = `trap 'sleep 4; echo tidied; exit' TERM; echo ready; while :; do sleep 0.05; done`
    await text('bash', { command, run_in_background: true })
    await text('job_wait', { job_ids: ['bash-1'], pattern: 'ready' })
    await text('job_kill', { job_id: 'bash-1' })
    return (await text('job_output', { job_id: 'bash-1', wait: true })).includes('tidied')
  })
  expect(await Promise.all(outcomes)).toEqual([false, true])
})

test.each([
  [['--cwd', 'missing'], 'There is no such directory'],
  [['--max-jobs', '0'], 'Expected a whole number'],
  [['--output-limit-bytes', '16k'], 'Expected a whole number'],
  [['--foreground-ms', '1.5'], 'Expected a whole number'],
  [['--max-wait-ms', ''], 'Expected a whole number'],
  [['--grace-ms', '-1'], 'Expected a whole number'],
  [['--pass-env'], 'argument missing'],
  [['--pass-env', 'AWS_*=x'], 'needs the name of one variable'],
  [['--pass-env', '$A_KEY'], 'invalid --pass-env'],
  [['--pass-env', ''], 'it is empty'],
  [['extra'], 'too many arguments'],
])('%j serves nothing and gets one clear line', async (flags, cause) => {
  const { exitCode, stdout, stderr } = await cli(['mcp'].concat(flags))
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: '' })
  expect(stderr.split('\n')).toEqual([expect.stringContaining(cause)])
})

test('the credentials that a command gets are masked in its answer', async () => {
  const env = {
    GITHUB_TOKEN: 'made-up-1',
    HTTPS_PROXY: 'http://ada:made-up-2@127.0.0.1:1',
    PIP_INDEX_URL: 'http://ada:made-up-3@127.0.0.1:1/simple',
  }
  const { text } = await serve({
    env,
    flags: ['--pass-env', 'GITHUB_TOKEN', '--pass-env', 'A_KEY=made-up-4'],
  })
  const answer = await text('bash', { command: 'env | grep made-; set -x; : $GITHUB_TOKEN' })
  expect(answer).toContain('+ : [redacted]\n')
  expect(answer).toContain('HTTPS_PROXY=http://ada:[redacted]@127.0.0.1:1\n')
  expect(answer).not.toContain('made-up')
})
