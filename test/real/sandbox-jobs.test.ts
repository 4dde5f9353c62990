// What holds for every job holds in a sandbox too.
import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { describe, expect, test } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { serve } from '../adapters/hosts/mcp/support.js'
import { endlessGraceMs, hostSource, node, setUpShell, sleeper } from '../adapters/producers/shell/support.js'
import { awaitFile, eventually, processesIn, root, runHost, scratchDirectory } from '../support/processes.js'
import { read, scratchHome, setUpSandbox, visibleDirectory, write } from './support/sandbox.js'

const sandbox = 'workspace-write'

function setUpJobs() {
  scratchHome()
  return setUpShell({ declare: (options) => shellJob({ sandbox, graceMs: endlessGraceMs, ...options }) })
}

describe('ending', () => {
  test('an exit is only an exit, and what is left behind is stopped and named', async () => {
    const { run, left } = setUpJobs()
    expect(await run('echo out; echo err >/dev/stderr; exit 3')).toMatchObject({
      detail: 'exit code: 3',
      text: 'out\nerr\n',
    })
    const { detail } = await run(
      `setsid sh -c 'touch ready; exec sleep 300' & ${awaitFile('ready')}; sleep 0.1`,
    )
    expect(detail).toMatch(/^exit code: 0; stopped 1 leftover process \((sleep|sh)\)$/)
    expect(left()).toEqual([])
  })

  test('death by a signal reads as it does outside', async () => {
    const { run } = setUpJobs()
    expect((await run('kill -TERM $$')).detail).toBe('signal: SIGTERM')
    expect((await run('exit 143')).detail).toBe('exit code: 143')
  })

  test('a trap runs and gives its exit code, and what it leaves is asked to stop too', async () => {
    const { startReady, kill, left } = setUpJobs()
    const id = await startReady(`trap 'echo cleaning; sleep 300 & exit 5' TERM; ${sleeper} & wait`)
    expect(await kill(id, 'enough')).toMatchObject({
      status: 'killed',
      detail: 'enough',
      data: { exitCode: 5 },
      text: 'ready\ncleaning\n',
    })
    expect(left()).toEqual([])
  })

  test('a command that ignores SIGTERM is forced', async () => {
    const { startReady, kill, left } = setUpJobs()
    const id = await startReady(`trap '' TERM; setsid sleep 300 & echo ready; wait`, { graceMs: 50 })
    expect((await kill(id, 'enough')).detail).toBe('enough; forced with SIGKILL')
    expect(left()).toEqual([])
  })

  test('a kill that comes while the sandbox is being made is not lost', async () => {
    const { start, kill, left, cwd } = setUpJobs()
    for (let delayMs = 0; delayMs < 40; delayMs += 3) {
      const id = start('sleep 300')
      await new Promise((resolve) => setTimeout(resolve, delayMs))
      expect(await kill(id, 'enough')).toMatchObject({ status: 'killed', detail: 'enough' })
    }
    expect([left(), readdirSync(cwd)]).toEqual([[], []])
  })

  test('when the host is killed, traps run and no process or file is left', async () => {
    const cwd = scratchDirectory()
    await execa('git', ['init', '-q'], { cwd })
    const before = readdirSync(join(cwd, '.git'))
    const command = `(trap '' TERM; exec setsid sleep 300) & trap 'touch trapped; exit' TERM; ${sleeper} & wait`
    const body = `await ready(start(${JSON.stringify(command)}, { sandbox: '${sandbox}' })); console.log('ready')`
    const host = runHost(hostSource(cwd, body), { env: { HOME: visibleDirectory() } })
    await host.printed(/^ready/)
    expect([readdirSync(cwd), readdirSync(join(cwd, '.git'))]).toEqual([['.git'], before])

    host.child.kill('SIGKILL')
    await eventually(() => [processesIn(cwd), readdirSync(cwd)]).toEqual([[], ['.git', 'trapped']])
    await eventually(() => readdirSync(join(cwd, '.git'))).toEqual(before)
  })
})

describe('input, terminals and leftovers', () => {
  const job_id = 'bash-1'

  test.for(['stdin', 'tty'])(
    'with %s, Ctrl-C reaches the command and does not end its sandbox',
    async (kind) => {
      const { start, say, ended, jobs, owner } = setUpSandbox()
      await start(`trap 'echo interrupted; exit 6' INT; ${sleeper}`, { [kind]: true })
      await say('job_wait', { job_ids: [job_id], pattern: 'ready' })
      await say('job_input', { job_id, text: '\u0003' })
      expect((await ended(job_id)).snapshot.detail).toBe('exit code: 6')
      expect(jobs.peek(job_id, owner).text).toContain('interrupted')
    },
  )

  test('a terminal is the only descriptor and opens as /dev/tty, and Ctrl-Z leaves nothing suspended', async () => {
    const { start, say, ended, jobs, owner } = setUpSandbox()
    await start('ls -m /proc/$$/fd; echo ready; read -r line </dev/tty; echo "got $line"', { tty: true })
    await say('job_wait', { job_ids: [job_id], pattern: 'ready' })
    await say('job_input', { job_id, keys: ['ctrl-z'] })
    await eventually(() => jobs.peek(job_id, owner).text).toContain('^Z')
    await say('job_input', { job_id, text: 'this\n' })
    expect((await ended(job_id)).snapshot.detail).toBe('exit code: 0')
    expect(jobs.peek(job_id, owner).text).toMatch(/^0, 1, 2\n[^]*got this/)
  })

  test('/dev/stdin opens', async () => {
    const { start, say } = setUpSandbox()
    await start('cat /dev/stdin', { stdin: true })
    expect(await say('job_input', { job_id, text: 'piped\n', close: true, pattern: 'piped' })).toMatch(
      /^piped$/m,
    )
  })

  test('leftovers stay confined until they end, and both denials are explained', async () => {
    const { bash, open, ended, jobs, owner, cwd, elsewhere } = setUpSandbox()
    const later = `${awaitFile('gate')}; touch ${elsewhere}/a`
    expect(await bash(`touch ${elsewhere}/b; (${later}) &`)).toMatch(
      /running as job bash-1; the sandbox does not allow/,
    )
    open()
    expect((await ended(job_id)).snapshot.detail).toContain('the sandbox does not allow')
    expect(jobs.peek(job_id, owner).text.match(/Read-only file system/g)).toHaveLength(1)
    expect([readdirSync(cwd), readdirSync(elsewhere)]).toEqual([['gate'], []])
  })

  test('a persistent terminal takes input from the next host, and its leftovers go on', async () => {
    const [cwd, state, HOME] = [scratchDirectory(), visibleDirectory(), visibleDirectory()]
    const settings = { flags: ['--sandbox', sandbox, '--cwd', cwd, '--state', state], env: { HOME } }
    const first = await serve(settings)
    const command = 'read -rp "Name? " name; touch "$name" ~/a; sleep 300 &'
    await first.call('bash', { command, tty: true, persist: true })
    await first.call('job_wait', { job_ids: [job_id], pattern: 'Name' })
    first.child.kill('SIGKILL')
    await first.exited

    const second = await serve(settings)
    await second.call('job_input', { job_id, text: 'Ada\n' })
    expect(await second.text('job_wait', { job_ids: [job_id] })).toMatch(
      /left 1 process \(sleep\) running as job bash-2; the sandbox does not allow/,
    )
    expect(await second.text('job_kill', { job_id: 'bash-2' })).toContain('[status: killed')
    expect([processesIn(cwd), readdirSync(cwd), readdirSync(HOME)]).toEqual([
      [],
      ['Ada'],
      expect.not.arrayContaining(['a']),
    ])
  })
})

test('a command too long for an argument runs', async () => {
  expect((await setUpJobs().run(`: ${'x'.repeat(200_000)}; echo whole`)).text).toBe('whole\n')
})

test('a descriptor that the host inherited is not handed on', async () => {
  const [cwd, elsewhere] = [scratchDirectory(), visibleDirectory()]
  const body = `for (const sandbox of [undefined, 'read-only']) await jobs.wait(start('echo ' + sandbox + ' >&200', { sandbox }), 20000)`
  await runHost(hostSource(cwd, body), { env: { HOME: elsewhere }, before: `exec 200>${elsewhere}/file` })
    .ended
  expect(read(join(elsewhere, 'file'))).toBe('undefined\n')
})

test.for([true, false])('a port is seen, with network: %s', async (network) => {
  const { start, say } = setUpSandbox({ sandbox: { mode: sandbox, network } })
  const id = await start(
    node(
      `(await import('node:net')).createServer().listen(0, '127.0.0.1', function () { console.log('port', this.address().port) })`,
    ),
  )
  const port = Number(/port (\d+)/.exec(await say('job_wait', { job_ids: [id], pattern: '^port' }))[1])
  const answer = await say('job_wait', { job_ids: [id], port })
  expect(answer).toContain(`listening on port ${port}`)
  expect(answer).not.toContain('outside the job')
  expect(answer.includes('only that same command can connect')).toBe(!network)
})

test('a persistent command outlives its host, and stays confined', async () => {
  const [cwd, HOME] = [scratchDirectory(), visibleDirectory()]
  mkdirSync(join(cwd, '.claude'))
  const settings = {
    flags: ['--sandbox', sandbox, '--cwd', cwd, '--state', join(cwd, 'state')],
    env: { HOME },
  }
  const first = await serve(settings)
  const command = `echo ready; ${awaitFile('go')}; ls state; touch inside .claude/a ~/a; ls /proc/$$/fd; exit 4`
  await first.call('bash', { command, persist: true })
  await first.call('job_wait', { job_ids: ['bash-1'], pattern: 'ready' })
  first.child.kill('SIGKILL')
  await first.exited

  const second = await serve(settings)
  await second.call('bash', { command: 'touch go' })
  await second.call('job_wait', { job_ids: ['bash-1'] })
  expect(await second.text('job_output', { job_id: 'bash-1', offset: 0 })).toMatch(
    /^ready\ntouch: .*claude.*\ntouch: .*Read-only file system\n0\n1\n2\n.*exit code: 4; the sandbox guards/,
  )
  expect([readdirSync(cwd), readdirSync(HOME)]).toEqual([
    ['.claude', 'go', 'inside', 'state'],
    expect.not.arrayContaining(['a']),
  ])
})

test('a persistent command has the paths that the flags make read-only and readable', async () => {
  const [cwd, state, HOME] = [scratchDirectory(), visibleDirectory(), visibleDirectory()]
  for (const file of [join(cwd, 'kept'), join(HOME, '.netrc')]) write(file, 'the text\n')
  const paths = ['--read-only', join(cwd, 'kept'), '--readable', '~/.netrc']
  const host = await serve({
    flags: ['--sandbox', sandbox, '--cwd', cwd, '--state', state, ...paths],
    env: { HOME },
  })
  await host.call('bash', { command: 'cat ~/.netrc; echo > kept', persist: true })
  await host.call('job_wait', { job_ids: ['bash-1'] })
  expect(await host.text('job_output', { job_id: 'bash-1', offset: 0 })).toMatch(
    /^the text\n[^]*kept read-only/,
  )
})

test('a command cannot change the copy of this package that its host runs from', async () => {
  const cwd = scratchDirectory()
  const copy = join(cwd, 'node_modules/xstate-jobs')
  for (const name of ['dist', 'package.json']) cpSync(join(root, name), join(copy, name), { recursive: true })
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'))
  mkdirSync(join(cwd, 'node_modules/.cache'))
  const files = ['xstate-jobs/dist/adapters/producers/shell/keeper.cjs', 'planted', '.cache/a']
  const command = `cd node_modules; for file in ${files.join(' ')}; do touch $file 2>/dev/null && echo wrote $file; done`
  const { stdout } = await execa(
    process.execPath,
    [join(copy, 'dist/adapters/hosts/cli/bin.js'), 'run', '--sandbox', sandbox, command],
    { cwd, env: { HOME: visibleDirectory() } },
  )
  expect(stdout.match(/\| wrote .*/g)).toEqual(['| wrote .cache/a'])
})
