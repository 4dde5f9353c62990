// Real programs on a terminal, driven through the tools as a model would drive them.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { numbers, setUpTools } from '../adapters/hosts/tools/support.js'
import { eventually, isAlive, processesIn, root, scratchDirectory } from '../support/processes.js'

/** The tools, whose commands have a scratch home and none of the host's other variables but PATH. */
function setUp(options = {}) {
  const none = Object.fromEntries(
    Object.keys(process.env)
      .filter((name) => name !== 'PATH')
      .map((name) => [name, undefined]),
  )
  const env = { ...none, HOME: scratchDirectory(), TERM: 'xterm-256color', NO_COLOR: '1', LANG: 'C.UTF-8' }
  const kit = setUpTools({ env, ...options })
  const write = (name, text) => writeFileSync(join(kit.cwd, name), text)

  /** Starts the command, and waits until it has printed that. */
  async function converse(command, opening) {
    const job_id = await kit.start(command, { tty: true })
    const all = () => kit.jobs.peek(job_id, kit.owner).text
    await eventually(all).toMatch(opening)
    const first = await kit.say('job_output', { job_id })
    const type = (input) => kit.say('job_input', { job_id, ...input })
    const screen = () => kit.say('job_output', { job_id, screen: true })
    return {
      first,
      type,
      screen,
      wait: () => kit.say('job_wait', { job_ids: [job_id] }),
      /** Types, and gives the reply, which must have that line. */
      ask: async (input, pattern) => {
        const keys = typeof input === 'string' ? { text: input } : input
        const { result, text } = await kit.call('job_input', { job_id, ...keys, pattern })
        expect(result, text).toBe('matched')
        return text
      },
      ended: async () => ({ detail: (await kit.ended(job_id)).snapshot.detail, output: all() }),
    }
  }
  return { ...kit, write, converse }
}

describe.for([undefined, 'workspace-write'])('with the sandbox %s', (sandbox) => {
  test('an interactive bash keeps its directory and variables, and Ctrl-C stops only its foreground command', async () => {
    const { converse, cwd } = setUp({ sandbox })
    mkdirSync(join(cwd, 'deep'))
    const { ask, type, ended } = await converse('bash --norc', /[$#] $/)
    await ask('cd deep; answer=$((6 * 7)); echo set\n', 'set$')
    await ask(`sh -c 'echo asleep; exec sleep 300'\n`, 'asleep')
    await ask('\u0003', '[$#] $')
    expect(await ask('echo "$? $answer ${PWD##*/}"\n', 'deep')).toContain('\n130 42 deep\n')
    await type({ text: 'exit 3\n' })
    expect((await ended()).detail).toBe('exit code: 3')
    expect(processesIn(cwd)).toEqual([])
  })

  test.for([
    ['bash --norc', true],
    ['python3', true],
    ['node', true],
    ['vim -u NONE', true],
    ['seq 500 | less', true],
    ['python3 -c "import getpass; getpass.getpass()" </dev/null', true],
    ['python3 -c "input()"', false],
    [`node -e "process.stdin.on('data', console.log)"`, false],
  ])('%s, with tty: %s, is seen to wait for input', async ([command, tty]) => {
    const { start, say } = setUp({ sandbox })
    expect(await say('job_wait', { job_ids: [await start(command, { tty })] })).toMatch(/^waiting for input/)
  })

  test('/dev/stdin opens, and Ctrl-C without a terminal runs a trap', async () => {
    const { start, say } = setUp({ sandbox })
    const job_id = await start(`trap 'echo caught; exit 4' INT; cat /dev/stdin`, { stdin: true })
    expect(await say('job_input', { job_id, text: 'one\n', pattern: 'one' })).toContain('\none\n')
    await say('job_input', { job_id, text: '\u0003' })
    expect(await say('job_output', { job_id, wait: true })).toBe('caught\n[status: completed, exit code: 4]')
  })

  test('an interactive bash needs no force to be killed', async () => {
    const { converse, say } = setUp({ sandbox, graceMs: 600_000 })
    await converse('bash --norc', /[$#] $/)
    expect(await say('job_kill', { job_id: 'bash-1', reason: 'enough' })).toMatch(
      /\[status: killed, enough\]$/,
    )
  })

  test.for([false, true])(
    'a server that is left running, with tty: %s, is a job that can be awaited and killed',
    async (tty) => {
      const { call, say, write, cwd } = setUp({ sandbox })
      const server = `require('http').createServer().listen(0, '127.0.0.1', function () { setInterval(() => console.log('port', this.address().port), 100) })`
      write('server.js', server)
      write('package.json', JSON.stringify({ scripts: { dev: 'node server.js' } }))
      const started = await say('bash', { command: 'npm run dev --no-update-notifier &', tty })
      const [, job_id] = /exit code: 0; left .* running as job (bash-\d)\]$/.exec(started) ?? []
      const { line } = await call('job_wait', { job_ids: [job_id], pattern: 'port \\d+' })
      const port = Number(/\d+/.exec(line)[0])
      expect(await say('job_wait', { job_ids: [job_id], port })).toBe(
        `listening on port ${port}\n${job_id} [status: running]`,
      )
      expect(await say('job_kill', { job_id })).toContain('[status: killed')
      expect(processesIn(cwd)).toEqual([])
    },
  )
})

test('python3 keeps its state, takes a long line, is interrupted, and leaves at Ctrl-D', async () => {
  const { ask, type, wait, ended } = await setUp().converse('python3', />>> $/)
  expect(await wait()).toMatch(/^waiting for input[^]*>>>/)
  await ask('double = lambda n: 2 * n; print("defined")\n', 'defined$')
  expect(await ask('double(21)\n', '42')).toMatch(/\n42\n/)
  await ask(`len("${'x'.repeat(9000)}")\n`, '^9000')
  await ask('import time; print("as" + "leep"); time.sleep(300)\n', 'asleep')
  await ask('\u0003', 'KeyboardInterrupt')
  await ask('double(4)\n', '^8')
  await wait()
  await type({ keys: ['ctrl-d'] })
  expect((await ended()).detail).toBe('exit code: 0')
})

test('a here-document with a tab is pasted into bash whole, and its echo is not the reply', async () => {
  const { converse, cwd } = setUp()
  const { ask } = await converse('bash --norc', /[$#] $/)
  await ask("sleep 1; cat > Makefile <<'END'\nall:\n\tcc a.c\nEND\necho written\n", 'written')
  expect(readFileSync(join(cwd, 'Makefile'), 'utf8')).toBe('all:\n\tcc a.c\n')
  await ask('cat <<END\nagain\nEND\n', '^again')
})

test('lines that are pasted into vim keep their indentation, despite autoindent', async () => {
  const { converse, cwd } = setUp()
  const { type, wait, ended } = await converse(`vim -u NONE -N -c 'set autoindent' a.py`, /a\.py/)
  const text = 'def f():\n    if x:\n        y()\n    return 1'
  await wait()
  await type({ text: 'i' })
  await type({ text, keys: ['escape'] })
  await type({ text: ':wq\n' })
  await ended()
  expect(readFileSync(join(cwd, 'a.py'), 'utf8')).toBe(`${text}\n`)
})

test('node recalls a line with the up arrow', async () => {
  const { ask, type, screen, ended } = await setUp().converse('node', /> $/)
  await ask('globalThis.n = (globalThis.n ?? 10) * 7\n', '^70')
  await ask({ keys: ['up', 'enter'] }, '^490')
  expect(await screen()).toMatch(/\n70\n> globalThis.n = .* \* 7\n490\n>\n/)
  await type({ text: '\u0004' })
  expect((await ended()).detail).toBe('exit code: 0')
})

test('pdb stops at a breakpoint and shows a variable', async () => {
  const { converse, write } = setUp()
  write('sum.py', 'total = 40\ntotal += 2\nprint("sum", total)\n')
  const { ask, type, ended } = await converse('python3 -m pdb sum.py', /\(Pdb\) $/)
  await ask('break 3\n', 'Breakpoint 1')
  await ask('continue\n', '-> print')
  expect(await ask('p total\n', '42')).toContain('\n42\n')
  await type({ text: 'quit\n' })
  expect((await ended()).detail).toBe('exit code: 0')
})

test('git add -p stages one hunk of two', async () => {
  const { converse, write, say } = setUp()
  write('list', numbers(30))
  await say('bash', { command: 'git init -q && git add list' })
  write('list', `first\n${numbers(30)}last\n`)
  const { ask, type, wait, ended } = await converse('git add -p', /Stage this hunk.*\? $/)
  expect(await wait()).toMatch(/^waiting for input[^]*\(1\/2\) Stage this hunk/)
  expect(await ask('y\n', '2/2')).toContain('+last')
  await type({ text: 'n\n' })
  await ended()
  expect(await say('bash', { command: 'git show :list | grep "[a-z]"' })).toMatch(/^first\n\[status/)
})

test('npm init asks its questions, and writes the answers', async () => {
  const { converse, cwd } = setUp()
  const { ask, type, ended } = await converse('npm init --no-update-notifier', /package name: .*$/)
  await ask('demo\n', 'version:')
  let reply = await ask('2.0.0\n', 'description:')
  for (let more = 0; more < 12 && !reply.includes('Is this OK?'); more++)
    reply = await type({ keys: ['enter'], wait: true })
  expect(reply).toContain('waiting for input')
  await type({ text: 'yes\n' })
  expect((await ended()).detail).toBe('exit code: 0')
  expect(JSON.parse(readFileSync(join(cwd, 'package.json'), 'utf8'))).toMatchObject({
    name: 'demo',
    version: '2.0.0',
  })
})

test('read -s takes a password, which is in no output', async () => {
  const { ask, ended } = await setUp().converse(
    'read -sp "Password: " word; echo; echo "${#word} letters"',
    /: $/,
  )
  await ask('opensesame\n', 'letters')
  expect((await ended()).output).toBe('Password: \n10 letters\n')
})

test('less pages, scrolls by the arrows, searches and quits', async () => {
  const { converse, write } = setUp()
  write('list', numbers(500))
  const { type, screen, wait, ended } = await converse('less list', /list/)
  expect(await screen()).toMatch(/^1\n2\n[^]*\n39\nlist\n/)
  expect(await wait()).toMatch(/^waiting for input.*\n.*screen: true/)
  await type({ keys: ['down', 'down'] })
  await eventually(screen).toMatch(/^3\n[^]*\n41\n:\n/)
  expect(await type({ text: '/250\n', wait: true })).toMatch(
    /^sent .*\n250\n251\n[^]*\(the cursor is at row 40/,
  )
  await type({ text: 'q' })
  expect((await ended()).detail).toBe('exit code: 0')
})

test('vitest --watch runs again on a change and on a key, and quits', async () => {
  const { converse, write, cwd, say } = setUp()
  mkdirSync(join(cwd, 'node_modules'))
  symlinkSync(join(root, 'node_modules/vitest'), join(cwd, 'node_modules/vitest'))
  const suite = (sum) =>
    `import { expect, test } from 'vitest'; test('adds', () => expect(1 + 1).toBe(${sum}))`
  write('sum.test.js', suite(3))
  const { ask, type, screen, ended } = await converse(
    'node node_modules/vitest/vitest.mjs --watch',
    /q to quit/,
  )
  expect(await screen()).toContain('1 failed')
  expect(await say('job_wait', { job_ids: ['bash-1'], timeout_ms: 2000 })).toMatch(/^timed out/)
  write('sum.test.js', suite(2))
  expect(await say('job_wait', { job_ids: ['bash-1'], pattern: 'PASS +Waiting' })).toMatch(/^matched/)
  await ask('a', 'PASS +Waiting')
  expect(await screen()).toMatch(/Tests +1 passed/)
  await type({ text: 'q' })
  expect((await ended()).detail).toMatch(/^exit code: [01]$/)
})

test('grep prints each line as it comes', async () => {
  const { first } = await setUp().converse('{ echo one; echo two; sleep 300; } | grep two', /two/)
  expect(first).toBe('two\n[status: running]')
})

test('a tmux server is a job, which later commands reach and a kill ends', async () => {
  const { say, call } = setUp()
  const tmux = 'tmux -f /dev/null -S socket'
  expect(await say('bash', { command: `${tmux} new -d -s work 'sleep 300'` })).toContain(
    'running as job bash-1',
  )
  const { output } = await call('bash', { command: `${tmux} display -p -t work '#{pid} #{pane_pid}'` })
  const pids = output.trim().split(' ').map(Number)
  expect(pids.map(isAlive)).toEqual([true, true])
  await say('job_kill', { job_id: 'bash-1' })
  expect(pids.map(isAlive)).toEqual([false, false])
})
