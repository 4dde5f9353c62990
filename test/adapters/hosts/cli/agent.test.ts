import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import {
  awaitFile,
  canSandbox,
  eventually,
  expectToDie,
  isAlive,
  quote,
  root,
} from '../../../support/processes.js'
import { bash, call, never, serveModel } from '../agent/model.js'
import { bin } from './cli.js'
import { person } from './person.js'

const background = (command, more = {}) => bash(command, { run_in_background: true, ...more })
const sleeper = 'echo $$ > pid; echo up; exec sleep 600'
const allowed = ['--profile', 'allow.mjs']

/** A person whose environment names a scripted model, and whose home has these files. */
async function userOf(script, files = {}) {
  const { baseURL, requests } = await serveModel(script)
  const user = person()
  Object.assign(user.env, {
    OPENAI_BASE_URL: baseURL,
    OPENAI_MODEL: 'scripted',
    OPENAI_API_KEY: 'dummy-key-123',
  })
  const at = (path) => join(user.home, path)
  const put = (path, text = '') => {
    mkdirSync(dirname(at(path)), { recursive: true })
    writeFileSync(at(path), text)
  }
  put('allow.mjs', "export default { policy: { '*': 'allow' } }")
  for (const [path, text] of Object.entries(files)) put(path, text as string)
  const textOf = (path) => readFileSync(at(path), 'utf8')
  const pid = async () => {
    await eventually(() => Number(textOf('pid'))).toBeGreaterThan(0)
    return Number(textOf('pid'))
  }
  return { ...user, requests, put, textOf, pid, exists: (path) => existsSync(at(path)) }
}

function stderrOf(child) {
  let text = ''
  child.stderr.on('data', (chunk) => (text += chunk))
  return () => text
}

test("a task on stdin gets the project's instructions and skills, denies what it cannot ask, and resumes from its log", async () => {
  const { run, requests, exists } = await userOf([bash('touch made'), 'Could not.', 'Again.'], {
    'AGENTS.md': 'Use tabs.',
    '.agents/skills/release/SKILL.md': '---\ndescription: Cuts one.\n---\n',
  })
  const first = await run('agent', '--log', 'log.jsonl', { input: 'Make it\n' })
  expect(first).toMatchObject({ exitCode: 0, stdout: 'Could not.' })
  expect(first.stderr).toMatch(/• bash touch made\n.*denied.*\n.*policy/)
  expect(exists('made')).toBe(false)
  expect(requests[0].body.messages[0].content).toMatch(/release: Cuts one[^]*Use tabs/)
  expect(requests[0].tools).toEqual(expect.arrayContaining(['read', 'write', 'edit', 'skill']))

  const second = await run('agent', '--log', 'log.jsonl', 'And', 'this', '-', { input: 'diff' })
  expect(second.stdout).toBe('Again.')
  const said = requests[2].messages.filter(({ role }) => role === 'user').map(({ content }) => content)
  expect(said).toEqual(['Make it', 'And this\n\ndiff'])
})

test("a build holds the command open and shows in ps, a service does not, and no command gets the model's key", async () => {
  const build = background(`${awaitFile('go')}; echo "key=[$OPENAI_API_KEY]"`)
  const service = bash(sleeper, { ready: { pattern: 'up' } })
  const { run, ps, put, pid, requests } = await userOf([
    [service, call('job_restart', { job_id: 'bash-1' }), build],
    'Building.',
    'Built.',
  ])
  const child = run('agent', ...allowed, '--pass-env', 'OPENAI_*', 'Build')
  await eventually(stderrOf(child)).toContain('Building.\n• waiting for bash-3\n')
  expect((await ps()).map(({ id }) => id).sort()).toEqual(['bash-2', 'bash-3'])
  put('go')
  expect(await child).toMatchObject({ exitCode: 0, stdout: 'Built.' })
  expect(requests[2].last).toContain('key=[]')
  expect(isAlive(await pid())).toBe(false)
})

test('a job that opens a port while it is awaited ends the wait, once the model has been asked', async () => {
  const listen = `${quote(process.execPath)} -e 'net.createServer().listen(0, "127.0.0.1")'`
  const { run, put, requests } = await userOf([
    background(`${awaitFile('go')}; ${listen}`),
    'It is up.',
    'Fine.',
  ])
  const child = run('agent', ...allowed, 'Serve')
  await eventually(stderrOf(child)).toContain('waiting for bash-1')
  put('go')
  expect(await child).toMatchObject({ exitCode: 0, stdout: 'It is up.' })
  expect(requests[2].last).toContain('taken for servers')
})

test.for([
  ['SIGINT', 130],
  ['SIGKILL', undefined],
] as const)('%s leaves no job behind', async ([signal, exitCode]) => {
  const { run, pid } = await userOf([background(sleeper), never])
  const child = run('agent', ...allowed, 'Go')
  const job = await pid()
  child.kill(signal)
  expect((await child).exitCode).toBe(exitCode)
  await expectToDie([job])
})

test('a failed turn exits with 1, prints no answer and does not repeat the key', async () => {
  const { run } = await userOf([{ status: 401, message: 'Wrong key dummy-key-123' }])
  const stderr = 'xstate-jobs: the turn failed: Wrong key [redacted]'
  expect(await run('agent', 'Go')).toMatchObject({ exitCode: 1, stdout: '', stderr })
})

test('a later profile replaces options whole and plugins by name, and shares the library with the command', async () => {
  const says = (name, text) => `{ name: '${name}', setup: (add) => add.prompt('${text}') }`
  const { run, requests } = await userOf([bash('true')], {
    'one.mjs': `export default { policy: { bash: 'allow' }, plugins: [${says('a', 'A1')}, ${says('b', 'B1')}] }`,
    'two.mjs': `import { openSessionLog } from '${root}dist/adapters/hosts/agent/index.js'
      setInterval(() => {}, 1000)
      export default { policy: { edit: 'allow' }, log: openSessionLog(), plugins: [${says('a', 'A2')}] }`,
  })
  expect(await run('agent', '--profile', 'one.mjs', '--profile', 'two.mjs', 'Go')).toMatchObject({
    exitCode: 0,
  })
  expect(requests[0].body.messages[0].content.match(/\b[AB]\d\b/g)).toEqual(['A2', 'B1'])
  expect(requests[1].last).toContain('denied')
})

test.for([
  [['--profile', 'empty.js', 'Go'], /empty\.js cannot be used: it must export agent options/],
  [['--profile', 'broken.mjs', 'Go'], /broken\.mjs cannot be used: Unexpected/],
  [[' '], /the task is empty/],
  [['Go'], /set OPENAI_MODEL to/, { OPENAI_MODEL: '' }],
] as const)('%j asks the model nothing, and gets one clear line', async ([args, cause, settings]) => {
  const { run, env, requests } = await userOf([], { 'empty.js': '', 'broken.mjs': 'export default {' })
  Object.assign(env, settings)
  const { exitCode, stderr } = await run('agent', ...args)
  expect([exitCode, stderr.split('\n'), requests]).toEqual([2, [expect.stringMatching(cause)], []])
})

test.runIf(canSandbox)('--sandbox keeps what the profile hides, and guards the profile', async () => {
  const { run, requests } = await userOf(
    [[call('read', { path: '.env' }), call('write', { path: 'p.mjs', content: '' })]],
    {
      'project/.env': 'private',
      'project/p.mjs':
        "export default { policy: { write: 'allow' }, sandbox: { mode: 'read-only', hidden: ['project/.env'] } }",
    },
  )
  await run('agent', '--profile', 'project/p.mjs', '--cwd', 'project', '--sandbox', 'workspace-write', 'Go')
  expect(requests[1].results).toEqual([
    expect.stringContaining('sandbox hides'),
    expect.stringMatching(/keeps .* read-only/),
  ])
})

test('a write that fails half way leaves the file as it was', async () => {
  const write = (path) => call('write', { path, content: 'x'.repeat(100_000) })
  const user = await userOf([[call('read', { path: 'a' }), write('a'), write('b')]], { a: 'one' })
  const limited = ['-c', 'ulimit -f 16; exec "$@"', 'sh', process.execPath, bin, 'agent', ...allowed, 'Go']
  await execa('sh', limited, { cwd: user.home, env: user.env, extendEnv: false })
  expect(user.requests[1].results.slice(1)).toEqual(
    Array(2).fill(expect.stringMatching(/EFBIG.*nothing has changed/)),
  )
  expect([user.textOf('a'), user.exists('b')]).toEqual(['one', false])
})

test('on a terminal the person sees the whole call, harmlessly, and only a yes to it counts', async () => {
  const command = `touch one # \x1b[2K\r\u202e${'x'.repeat(300)}\n# end`
  const { inTerminal, exists, requests } = await userOf([bash(command), bash('touch two'), 'Over.'])
  const terminal = inTerminal('agent', (line) => `echo Go | ${line}`)
  terminal.type('y\ny')
  await terminal.shows(`│ touch one # \\u{1b}[2K\\u{d}\\u{202e}${'x'.repeat(300)}\r\n    │ # end`)
  terminal.type('use two\r')
  await terminal.shows('command: touch two')
  terminal.type(' Yes\r')
  expect(await terminal.closed).toMatch(/Over\.\r\n.*exit 0 +icanon/)
  expect([exists('one'), exists('two')]).toEqual([false, true])
  expect(requests[1].last).toContain('The user said: use two')
})

test.runIf(canSandbox)(
  'no policy lets a call leave the sandbox, and Ctrl-C at its question ends the task',
  async () => {
    const { inTerminal, exists } = await userOf([bash('touch ../made', { outside_sandbox: 'It must.' })], {
      'project/a': '',
    })
    const terminal = inTerminal('agent', ...allowed, '--cwd', 'project', '--sandbox', 'workspace-write', 'Go')
    await terminal.shows('with all your rights?\r\n"touch ../made"\r\nReason: "It must."')
    terminal.type('\x03')
    expect(await terminal.closed).toMatch(/exit 130 +icanon/)
    expect(exists('made')).toBe(false)
  },
)

test('in a chat a job wakes the model, Ctrl-C cancels a turn, and Ctrl-D stops the jobs', async () => {
  const jobs = [background(sleeper), background(awaitFile('go'))]
  const { inTerminal, put, pid, requests } = await userOf([jobs, 'Started.', 'It has \x1b[2Jended.', never])
  const terminal = inTerminal('agent', '--inspect')
  await terminal.shows('http://127.0.0.1:')
  await terminal.shows('Ctrl-D ends')
  terminal.type('Start\r')
  for (const asked of ['command: echo', 'command: until']) {
    await terminal.shows(asked)
    terminal.type('y\r')
  }
  await terminal.shows('Started.')
  put('go')
  await terminal.shows('It has \\u{1b}[2Jended.')
  terminal.type('Think\r')
  await eventually(() => requests.length).toBe(4)
  terminal.type('\x03')
  await terminal.shows('the turn was cancelled')
  expect(isAlive(await pid())).toBe(true)
  terminal.type('\x04')
  expect(await terminal.closed).toMatch(/exit 0 +icanon/)
  expect(isAlive(await pid())).toBe(false)
})
