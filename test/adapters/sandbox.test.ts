// What is refused before anything runs. None of this needs bubblewrap; test/real has the rest.
import { once } from 'node:events'
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { acpProvider, claudeCodeProvider, codexProvider } from 'xstate-jobs/subagent'
import { policyOf } from '../../adapters/sandbox/policy.js'
import { profileOf } from '../../adapters/sandbox/seatbelt.js'
import { scratchDirectory } from '../support/processes.js'
import { cli } from './hosts/cli/cli.js'
import { setUpTools } from './hosts/tools/support.js'
import { setUpShell } from './producers/shell/support.js'
import { scriptedProvider, startScript } from './producers/workflow/support.js'

const mode = 'workspace-write'

beforeEach(() => {
  vi.stubEnv('HOME', scratchDirectory())
  return () => void vi.unstubAllEnvs()
})

test.for([
  ['write', 'invalid sandbox.mode: expected one of read-only, workspace-write, got write'],
  [true, 'invalid sandbox: expected read-only or workspace-write, or an object'],
  [{ mode, writable: '/a' }, 'invalid sandbox.writable: expected a list of paths'],
  [{ mode, writable: [''] }, 'invalid sandbox.writable: expected a path, but it is empty'],
  [{ mode, netwrok: false }, 'or an object with mode, workspace, writable, hidden, network'],
])('the sandbox %j is refused', ([sandbox, message]) => {
  expect(() => shellJob({ command: 'true', sandbox })).toThrow(message)
})

test('a sandbox that would not hold is refused', () => {
  const { start, cwd } = setUpShell()
  mkdirSync(join(cwd, 'real'))
  symlinkSync('real', join(cwd, 'link'))
  const starting = (more) => () => start('true', { sandbox: { mode, ...more } })
  expect(starting({ workspace: '~' })).toThrow('the home folder would be writable')
  expect(starting({ workspace: '/' })).toThrow('the home folder would be writable')
  expect(starting({ mode: 'read-only', workspace: tmpdir() })).toThrow('holds the files of other jobs')
  expect(starting({ writable: ['~/.xstate-jobs'] })).toThrow('.xstate-jobs is hidden')
  expect(starting({ writable: [join(cwd, 'none')] })).toThrow('none does not exist')
  expect(starting({ writable: [join(cwd, 'link')] })).toThrow('a command could redirect the link')
})

describe.runIf(process.platform === 'linux')('with no working bubblewrap', () => {
  const advice = /nothing was run: the sandbox needs bubblewrap .* `apt install bubblewrap`/

  test('no command or script runs, and the error says what to install', async () => {
    const { call, cwd } = setUpTools({ sandbox: mode })
    vi.stubEnv('PATH', scratchDirectory())
    await expect(call('bash', { command: '>ran' })).rejects.toThrow(advice)
    const provider = { ...scriptedProvider(), within: () => provider }
    expect(() => startScript('return 1', { provider, sandbox: mode })).toThrow(advice)
    expect(readdirSync(cwd)).toEqual([])
  })

  test.for(['run', 'mcp', 'worker'])('%s does not start', async (name) => {
    const server = createServer().listen(0, '127.0.0.1')
    await once(server, 'listening')
    onTestFinished(() => void server.close())
    const more = { run: ['>ran'], worker: ['--redis', `127.0.0.1:${server.address().port}`] }[name] ?? []
    const child = cli([name, '--sandbox', mode, ...more], { env: { PATH: scratchDirectory() } })
    expect(await child).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(advice) })
    expect(readdirSync(child.directory)).toEqual([])
  })

  test('one that cannot make a sandbox fails the job, which is not taken for an exit code', async () => {
    const { run, cwd } = setUpShell()
    const programs = scratchDirectory()
    writeFileSync(join(programs, 'bwrap'), '#!/bin/sh\necho "bwrap: No permissions"; exit 1', { mode: 0o755 })
    vi.stubEnv('PATH', programs)
    const { status, detail } = await run('>ran', { sandbox: mode })
    expect([status, detail]).toEqual([
      'failed',
      expect.stringMatching(/^could not start: the sandbox failed: .*user namespaces$/),
    ])
    expect(readdirSync(cwd)).toEqual([])
  })
})

test('a subagent that would run outside the sandbox is refused, however it is offered', () => {
  const refusal = /the subagent \S+ would run outside the sandbox/
  for (const provider of [codexProvider(), claudeCodeProvider(), acpProvider({ command: 'agent' })]) {
    for (const offer of [{ subagents: [provider] }, { workflow: { provider } }, { ralph: { provider } }]) {
      expect(() => setUpTools({ sandbox: 'read-only', ...offer })).toThrow(refusal)
    }
  }
})

test.for([
  [['run', '--no-network', 'true'], '--writable, --hide and --no-network need --sandbox'],
  [['run', '--sandbox', 'on', 'true'], 'Allowed choices are read-only, workspace-write'],
  [['mcp', '--sandbox', mode, '--subagent', 'codex'], '--subagent cannot go with --sandbox'],
])('%j is a mistake in the flags', async ([words, message]) => {
  expect(await cli(words)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) })
})

test('a model is told of the sandbox, and has no argument that changes it', async () => {
  const { tools, call } = setUpTools({ sandbox: { mode: 'read-only', network: false } })
  const sent = Object.entries(tools).map(([name, { description, jsonSchema }]) => ({
    name,
    description,
    inputSchema: jsonSchema,
  }))
  expect(Buffer.byteLength(JSON.stringify(sent))).toBeLessThan(7000)
  expect(tools.bash.description).toContain('in a sandbox with no network')
  await expect(call('bash', { command: 'true', sandbox: mode })).rejects.toThrow('sandbox')
})

test("macOS's profile has its paths as parameters, and its guards after the workspace", () => {
  const workspace = join(scratchDirectory(), 'a") (allow default')
  mkdirSync(workspace)
  const [, profile, ...parameters] = profileOf(policyOf({ mode, workspace, network: false }), '/temporary')
  const about = (path) =>
    `(subpath (param "${parameters.find((each) => each.endsWith(`=${path}`)).split('=')[0]}"))`
  const allowed = profile.indexOf(`file-write* network-bind network-outbound ${about(workspace)}`)
  const denied = profile.indexOf(
    `(deny file-write* network-bind network-outbound ${about(join(workspace, '.git'))}`,
  )
  expect([allowed > 0, denied > allowed]).toEqual([true, true])
  expect(profile).not.toMatch(/allow default|remote ip/)
})
