import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { basename, join } from 'node:path'
import { execa } from 'execa'
import { describe, expect, test } from 'vitest'
import { root, scratchDirectory } from '../support/processes.js'
import { call, say, scriptedModel } from './support/model.js'
import { claudeCode, codex } from './support/products.js'

const bin = join(root, 'dist/adapters/hosts/cli/bin.js')

const clients = {
  codex: {
    product: codex,
    program: 'codex',
    server: 'jobs',
    settings: 'config.toml',
    approve: appendFileSync,
  },
  'claude-code': {
    product: claudeCode,
    program: 'claude',
    server: 'plugin_xstate-jobs_jobs',
    settings: 'settings.json',
    approve: (file, text) =>
      writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), ...JSON.parse(text) })),
  },
}

/** Someone who has the client and ~/.local/bin on PATH, and whose home has a name that a shell would misread. */
async function person(name, script = function* () {}) {
  const { product, program, settings } = clients[name]
  const model = await scriptedModel(script)
  const client = product(model)
  const { env, cwd, configDirectory, executable } = client
  const home = join(client.home, `a "b's" $c`)
  const programs = scratchDirectory()
  mkdirSync(home)
  symlinkSync(executable, join(programs, program))
  Object.assign(env, { HOME: home, PATH: `${home}/.local/bin:${programs}:${env.PATH}` })
  const settingsFile = join(configDirectory, settings)
  if (name === 'codex') {
    writeFileSync(settingsFile, readFileSync(settingsFile, 'utf8').replace(/^plugins = false\n/m, ''))
    // With plugins on, Codex tries to fetch its own marketplace.
    env.HTTPS_PROXY = model.url
  }
  const type = (file, args, more = {}) =>
    execa(file, args, { cwd, env: { ...env, ...more }, extendEnv: false, reject: false })
  const setup = (args = [], more = {}) => type(process.execPath, [bin, 'setup', name, ...args], more)
  return { ...client, home, settingsFile, type, setup, link: join(home, '.local/bin/xstate-jobs') }
}

const filesIn = (folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' })
const succeeded = { exitCode: 0, stderr: '' }

describe.for(Object.keys(clients))('setup %s', (name) => {
  const { server, approve } = clients[name]
  const bash = (command, more = {}) => call('bash', { command, ...more }, server)

  test('gives the model our tools once the person approves them, takes new flags, and leaves nothing when removed', async () => {
    const text = `it's "\${HOME}" $HOME`
    const you = await person(name, async function* () {
      yield bash('touch unapproved')
      yield say('refused')

      expect((yield bash('pwd; echo "$NOTE"')).result).toContain(`${realpathSync(you.cwd)}\n${text}`)
      yield bash('touch ~/outside')
      expect(existsSync(join(you.home, 'outside'))).toBe(false)
      yield bash('sleep 600', { run_in_background: true })
      expect((await you.type('xstate-jobs', ['ps'])).stdout).toMatch(/bash-1 .* running .* sleep 600/)
      yield call('job_kill', { job_id: 'bash-1' }, server)
      yield call('job_wait', { job_ids: ['bash-1'] }, server)
      yield say('sandboxed')

      expect((yield bash('touch ~/shared/file; echo "<$NOTE> ${#MY_TOKEN}"')).result).toContain('<> 12')
      yield bash('sleep 600', { persist: true })
      const { body } = yield say('changed')
      expect(JSON.stringify(body)).not.toMatch(/mcp__\w*(xstate-jobs_)?jobs/)
      return say('removed')
    })
    const answer = async () => (await you.ask('Do the work.')).stdout

    const first = await you.setup(['--sandbox', 'workspace-write', '--pass-env', `NOTE=${text}`])
    expect(first).toMatchObject(succeeded)
    expect(first.stdout).toContain(`To undo all this: xstate-jobs setup ${name} --remove`)
    expect(first.stdout).not.toContain('by hand')
    expect(await answer()).toContain('refused')
    expect(existsSync(join(you.cwd, 'unapproved'))).toBe(false)

    expect(first.stdout).toContain(you.settingsFile)
    approve(you.settingsFile, first.stdout.match(/^ {4}.*\n/gm).join(''))
    expect(await answer()).toContain('sandboxed')

    expect(await you.setup()).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('Add --sandbox again'),
    })

    // This time the copy replaces itself.
    you.env.MY_TOKEN = 'twelve-chars'
    mkdirSync(join(you.home, 'shared'))
    const flags = '--sandbox read-only --writable shared --pass-env MY_* --state ~/state'.split(' ')
    const second = await you.type('sh', ['-c', 'cd && xstate-jobs setup "$@"', 'sh', name, ...flags])
    expect(second).toMatchObject(succeeded)
    expect(await answer()).toContain('changed')
    expect(readdirSync(join(you.home, 'shared'))).toEqual(['file'])
    expect(readdirSync(join(you.home, 'state'))).toEqual([expect.stringContaining(basename(you.cwd))])

    // The persistent job outlives the command that could stop it, so the person is told of it.
    const removal = await you.type('xstate-jobs', ['setup', name, '--remove'])
    expect(removal).toMatchObject({ ...succeeded, stdout: expect.stringContaining('still running') })
    const [, ref] = /- (\S+): sleep 600/.exec(removal.stdout)
    expect(removal.stdout).toContain(`npx xstate-jobs kill ${ref}`)
    expect((await you.type(process.execPath, [bin, 'kill', ref])).stdout).toContain('stopped by a person')
    const left = [...filesIn(join(you.home, '.local')), ...filesIn(join(you.configDirectory, 'plugins'))]
    expect(left.filter((path) => path.includes('xstate-jobs'))).toEqual([])
    expect(readFileSync(you.settingsFile, 'utf8')).not.toMatch(/xstate-jobs["@\]]/)
    expect(await answer()).toContain('removed')
    expect(await you.setup(['--remove'])).toMatchObject({
      ...succeeded,
      stdout: expect.stringContaining('is not set up'),
    })
  }, 240_000)

  test("names a server that was set up by hand, and keeps it and a command that is someone else's", async () => {
    const you = await person(name)
    await you.run(['mcp', 'add', 'jobs', '--', 'true'])
    mkdirSync(join(you.link, '..'), { recursive: true })
    writeFileSync(you.link, 'mine', { mode: 0o755 })

    const { stdout } = await you.setup()
    expect(stdout).not.toContain('approve')
    expect(stdout).toContain(`${you.link}, which was left as it is`)
    expect(await you.type('sh', ['-c', /To undo all this: (.*)/.exec(stdout)[1]])).toMatchObject(succeeded)
    expect(readFileSync(you.link, 'utf8')).toBe('mine')
    const [, removal] = /set up by hand.* To remove it, run.*: (.*)/.exec(stdout)
    expect((await you.type('sh', ['-c', removal])).stdout).toContain('Removed')
  })

  test('writes nothing if the client is missing', async () => {
    const you = await person(name)
    const { exitCode, stderr } = await you.setup([], { PATH: scratchDirectory() })
    expect([exitCode, stderr]).toEqual([
      1,
      expect.stringContaining(`there is no ${clients[name].program} on PATH`),
    ])
    expect(filesIn(you.home)).toEqual([])
  })
})

test.for([
  [['--max-jobs', '0'], 'Expected a whole number'],
  [['--ralph'], 'add --subagent'],
  [['--state', ''], '--state needs a folder'],
  [['--sandbox', 'read-only', '--subagent', 'codex'], 'cannot go with --sandbox'],
  [['--sandbox', 'read-only', '--writable', 'missing'], '/missing does not exist'],
])('setup refuses %j before it writes anything', async ([flags, cause]) => {
  const you = await person('codex')
  expect(await you.setup(flags)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) })
  expect(filesIn(you.home)).toEqual([])
})

test("setup gives the client's own reason when that refuses, and keeps no copy", async () => {
  const you = await person('codex')
  appendFileSync(you.settingsFile, 'this is not TOML')
  expect(await you.setup()).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/codex plugin .* failed: .*config\.toml/),
  })
  expect(filesIn(you.home).filter((path) => path.includes('xstate-jobs'))).toEqual([])
})

test('setup names the setting that turns plugins off in Codex', async () => {
  const you = await person('codex')
  writeFileSync(you.settingsFile, 'features.plugins = false')
  expect(await you.setup()).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('remove plugins = false'),
  })
  expect(filesIn(you.home)).toEqual([])
})

test('the command works by the printed remedy if its folder is not on PATH, and outlasts one of two set-ups', async () => {
  const you = await person('codex')
  you.env.PATH = you.env.PATH.replace(/^[^:]*:/, '')
  const otherSettings = { CODEX_HOME: join(you.home, 'other') }
  await you.setup()
  const [remedy] = /export PATH=.*/.exec((await you.setup([], otherSettings)).stdout)
  // A removal goes ahead even if the jobs cannot be listed.
  const inTheWay = join(you.home, '.xstate-jobs')
  writeFileSync(inTheWay, '')
  expect(await you.setup(['--remove'], otherSettings)).toMatchObject(succeeded)
  rmSync(inTheWay)
  expect(await you.type('sh', ['-c', `${remedy}; xstate-jobs ps`])).toMatchObject({ exitCode: 0 })
})
