// What is refused before anything runs. None of this needs bubblewrap; test/real has the rest.
import { once } from 'node:events'
import { mkdirSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { acpProvider, claudeCodeProvider, codexProvider } from 'xstate-jobs/subagent'
import { Layout } from '../../adapters/sandbox/layout.js'
import { narrowed, policyOf } from '../../adapters/sandbox/policy.js'
import { refusalOf } from '../../adapters/sandbox/refusal.js'
import { profileOf } from '../../adapters/sandbox/seatbelt.js'
import { scratchDirectory } from '../support/processes.js'
import { cli } from './hosts/cli/cli.js'
import { serve } from './hosts/mcp/support.js'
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
  [
    { mode, netwrok: false },
    'or an object with mode, workspace, writable, readOnly, readable, hidden, network',
  ],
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

  function failingWith(message) {
    const programs = scratchDirectory()
    writeFileSync(join(programs, 'bwrap'), `#!/bin/sh\necho "bwrap: ${message}" >&2; exit 1`, { mode: 0o755 })
    return programs
  }

  test.for([
    ['setting up uid map: Permission denied', /flags=\(unconfined\) \{ userns, \}.*sudo apparmor_parser -r/],
    ['No permissions to create new namespace', /kernel.unprivileged_userns_clone=1/],
    ['Creating new namespace failed: max_*_namespaces exceeded (ENOSPC)', /user.max_user_namespaces=/],
  ])('one that says "%s" is refused with the remedy', ([message, remedy]) => {
    const { start, cwd } = setUpShell()
    vi.stubEnv('PATH', failingWith(message))
    expect(() => start('>ran', { sandbox: mode })).toThrow(remedy)
    expect(readdirSync(cwd)).toEqual([])
  })

  test("one that always fails leaves a plugin's server up, which refuses each command with the remedy", async () => {
    const env = { PATH: failingWith('setting up uid map: Permission denied'), HOME: process.env.HOME }
    const { text } = await serve({
      flags: ['--client', 'codex', '--sandbox', mode, '--cwd', scratchDirectory()],
      env,
    })
    expect(await text('bash', { command: 'true' })).toContain('apparmor_parser')
  })

  test('one that always fails keeps a server from starting', async () => {
    const env = { PATH: failingWith('setting up uid map: Permission denied') }
    expect(await cli(['mcp', '--sandbox', mode], { env })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('apparmor_parser'),
    })
  })
})

test('a narrower sandbox keeps what either makes read-only, and opens no further credentials', () => {
  const own = { mode, workspace: '/w', readOnly: ['/w/a'], readable: ['/key'] }
  expect(narrowed(own, { mode, workspace: '/w', readOnly: ['/w/b'], readable: ['/key'] })).toMatchObject({
    readOnly: ['/w/a', '/w/b'],
    readable: ['/key'],
  })
  expect(() => narrowed(own, { mode, workspace: '/w', readable: ['/other'] })).toThrow('it asks for /other')
})

test('whether a command could use a path is told through links, with the reason', () => {
  const workspace = scratchDirectory()
  for (const folder of [join(process.env.HOME, '.aws'), join(workspace, '.claude')]) mkdirSync(folder)
  symlinkSync(process.env.HOME, join(workspace, 'home'))
  symlinkSync(join(process.env.HOME, 'new'), join(workspace, 'dangling'))
  const refusal = (action, path) => refusalOf({ mode, workspace }, action, path)
  expect([refusal('write', 'new/file'), refusal('read', 'home/notes')]).toEqual([undefined, undefined])
  expect(refusal('read', 'home/.aws/credentials')).toContain('holds credentials')
  expect(refusal('write', 'dangling')).toContain('does not allow writing')
  expect(refusal('write', '.claude/new/file')).toContain("a coding agent's settings")
  expect(refusal('read', '/proc/self/environ')).toContain('hides')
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
  [
    ['run', '--no-network', 'true'],
    '--writable, --read-only, --readable, --hide and --no-network need --sandbox',
  ],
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

describe("macOS's profile", () => {
  function profileFor(more) {
    const workspace = join(scratchDirectory(), 'a") (allow default')
    mkdirSync(join(workspace, '.git'), { recursive: true })
    mkdirSync(join(process.env.HOME, '.aws'), { recursive: true })
    writeFileSync(join(workspace, '.git/config'), '')
    const [, profile, ...parameters] = profileOf(new Layout(policyOf({ mode, workspace, ...more })))
    const paths = new Map(parameters.flatMap((each) => (each === '-D' ? [] : [each.split(/=(.*)/)])))
    /** The last rule that matches decides. */
    const allows = (operation, path) =>
      [...profile.matchAll(/^\((allow|deny) (.*) \(subpath \(param "(\w+)"/gm)].findLast(
        ([, , operations, name]) =>
          operations.includes(operation) && `${path}/`.startsWith(`${String(paths.get(name))}/`),
      )?.[1] === 'allow'
    return { workspace, profile, allows }
  }

  test('takes its paths as parameters, and keeps the promise', () => {
    const { workspace, profile, allows } = profileFor()
    const open = [join(workspace, 'a'), join(workspace, '.git/index'), join(realpathSync(tmpdir()), 'a')]
    const shut = [
      join(workspace, '.git/config'),
      join(workspace, '.git/commondir'),
      join(process.env.HOME, 'a'),
    ]
    expect([...open, ...shut].filter((path) => allows('file-write*', path))).toEqual(open)
    expect(allows('file-read-data', join(process.env.HOME, 'a'))).toBe(true)
    expect(allows('file-read-data', join(process.env.HOME, '.aws/credentials'))).toBe(false)
    expect(profile).not.toContain('allow default')
  })

  test('has what watchers and lists of processes need, and only the loopback when the network is off', () => {
    const { profile } = profileFor({ network: false })
    for (const name of ['com.apple.FSEvents', 'kern.proc.pid.', 'kern.proc.pgrp.', 'user-preference-read'])
      expect(profile).toContain(name)
    expect(profile.match(/remote ip "[^"]*"/g)).toEqual(['remote ip "localhost:*"'])
  })
})
