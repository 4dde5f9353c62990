import { once } from 'node:events'
import { mkdirSync, readdirSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { basename, join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { shareJobs } from 'xstate-jobs/inspector'
import { awaitFile, eventually, hasProc, isAlive, processesIn, runHost } from '../../../support/processes.js'
import { printed } from './cli.js'
import { background, person } from './person.js'

const server = `exec node -e 'require("net").createServer().listen(0, "127.0.0.1", function () { console.log("on", this.address().port) })'`

test("a person sees two agents' jobs, reads one without using it up, and stops it", async () => {
  const { run, ps, agent, home } = person()
  expect((await run('ps')).stdout).toMatch(
    /^REF +PROJECT +STATUS +AGE +CPU +MEMORY +PORTS +LABEL +LAST LINE$/,
  )
  const [one, other] = await Promise.all([agent(), agent()])
  await background(one, server, { description: 'dev \x1b[31mserver' })
  const [, port] = /on (\d+)/.exec(await one.text('job_wait', { job_id: 'bash-1', pattern: 'on \\d+' }))
  const release = await other.startHeld('tests')
  await eventually(() => other.text('job_output', { job_id: 'bash-1', tail: 1 })).toContain('hello')

  const [web, tests] = await ps()
  expect(web).toMatchObject({
    id: 'bash-1',
    status: 'running',
    cpuPercent: expect.any(Number),
    memoryBytes: expect.any(Number),
    project: one.directory,
    ports: hasProc ? [Number(port)] : [],
  })
  expect(tests).toMatchObject({
    ref: `${other.child.pid}/bash-1`,
    label: 'tests',
    lastLine: 'hello',
    ports: [],
  })
  expect((await run('ps')).stdout).toMatch(
    new RegExp(
      `^${web.ref} +${basename(one.directory)} +running +\\d+s +\\d+% +\\d+ MiB .*dev server +on ${port}$`,
      'm',
    ),
  )
  expect(statSync(join(home, '.xstate-jobs')).mode & 0o777).toBe(0o700)

  const unclear = await run('kill', 'bash-1')
  expect(unclear).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(`2 jobs[^]*${web.ref}[^]*${tests.ref}`),
  })
  expect(await run('logs', 'bash-9')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('no job "bash-9"'),
  })

  const [follower, waiter] = [run('logs', '-f', tests.ref), run('wait', tests.ref)]
  await printed(follower, /hello/)
  release()
  expect([(await follower).stdout, (await waiter).exitCode]).toEqual(['hello\nbye', 3])
  expect((await run('logs', '--tail', '1', ` ${tests.ref.toUpperCase()}`)).stdout).toBe('bye')
  expect((await other.texts('job_list'))[1]).toMatch(/bash-1.*exit code: 3/)
  expect(await other.text('job_output', { job_id: 'bash-1' })).toContain('hello\nbye')

  expect(await run('kill', web.ref)).toMatchObject({
    exitCode: 0,
    stdout: `${web.ref} killed (stopped by a person)`,
  })
  expect(processesIn(one.directory).filter((pid) => pid !== one.child.pid && isAlive(pid))).toEqual([])
  expect((await one.texts('job_list'))[1]).toMatch(/bash-1.*stopped by a person/)
  expect((await ps('--all')).map(({ status, exitCode }) => [status, exitCode])).toEqual([
    ['killed', undefined],
    ['completed', 3],
  ])
})

test("ps --json gives the pid of the job's own process, with a host or without, and the host's apart", async () => {
  const { run, ps, agent, home } = person()
  const host = await agent('--state', join(home, 'state'))
  for (const persist of [false, true]) await background(host, 'echo $$; exec sleep 600', { persist })
  let rows
  await eventually(async () => (rows = await ps()).filter(({ lastLine }) => lastLine).length).toBe(2)
  const pids = rows.map(({ lastLine }) => Number(lastLine))
  expect(rows).toMatchObject(pids.map((pid) => ({ pid, hostPid: host.child.pid })))

  host.child.kill('SIGKILL')
  await host.exited
  expect((await ps('--all')).map(({ pid, hostPid }) => [pid, hostPid])).toEqual([
    [undefined, undefined],
    [pids[1], undefined],
  ])
  await run('kill', 'bash-2')
})

test('a foreground command is listed while it runs, and its call hears who stopped it', async () => {
  const { run, ps, agent } = person()
  const answer = (await agent()).text('bash', { command: 'sleep 600' })
  let listed
  await eventually(async () => (listed = await ps())).toMatchObject([{ label: 'sleep 600' }])
  await run('kill', listed[0].ref)
  expect(await answer).toContain('stopped by a person')
  expect(await ps('--all')).toEqual([])
})

test("a run's last job is followed and awaited to its end, although its host exits", async () => {
  const { run, ps, home } = person()
  const host = run('run', `echo ready; ${awaitFile('go')}; seq 100000; exit 4`)
  await printed(host, /ready/)
  const follower = run('logs', '-f', 'bash-1')
  await printed(follower, /ready/)
  writeFileSync(join(home, 'go'), '')
  expect((await follower).stdout.split('\n')).toEqual([
    'ready',
    ...Array.from({ length: 100_000 }, (_, n) => String(n + 1)),
  ])
  expect([(await host).exitCode, await ps('--all'), readdirSync(join(home, '.xstate-jobs'))]).toEqual([
    4,
    [],
    [],
  ])
})

test('a frozen host is named and a dead one forgotten, and neither is shown or holds up the rest', async () => {
  const { run, agent, home } = person()
  const [frozen, dead, live] = await Promise.all([agent(), agent(), agent()])
  await Promise.all([frozen, dead, live].map((each, index) => each.startHeld(`job-${index}`)))
  const follower = run('logs', '-f', `${dead.child.pid}/bash-1`)
  await printed(follower, /hello/)
  frozen.child.kill('SIGSTOP')
  dead.child.kill('SIGKILL')
  expect(await follower).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('has gone') })
  const { stdout, stderr } = await run('ps')
  expect(stdout.match(/job-\d/g)).toEqual(['job-2'])
  expect(stderr).toBe(
    `xstate-jobs: the host with pid ${frozen.child.pid} does not answer, so its jobs are left out`,
  )
  expect(readdirSync(join(home, '.xstate-jobs'))).toHaveLength(2)
  const [ofFrozen, ofDead] = await Promise.all(
    [frozen, dead].map(({ child }) => run('kill', `${child.pid}/bash-1`)),
  )
  expect([ofFrozen, ofDead]).toMatchObject([
    { exitCode: 1, stderr: expect.stringMatching(`cannot reach .*pid ${frozen.child.pid} does not answer$`) },
    { exitCode: 1, stderr: expect.stringMatching(/^xstate-jobs: the host of \S+ has gone/) },
  ])
})

test('a host that cannot listen says so, and serves its jobs', async () => {
  const { home } = person()
  const deep = join(home, 'x'.repeat(100))
  mkdirSync(deep)
  const { stdout, stderr } = await person(deep).run('run', 'echo hi')
  expect([stdout, stderr]).toEqual([
    expect.stringContaining('| hi'),
    expect.stringMatching(/will not show.*too long/),
  ])
})

test('a persistent job is listed, followed and stopped with no host alive, and the next agent is told', async () => {
  const { run, ps, agent, home } = person()
  const state = ['--state', join(home, 'state')]
  const first = await agent(...state)
  await background(first, `echo before; ${awaitFile('go')}; echo after; sleep 600`, { persist: true })
  const [{ ref }] = await ps()
  const follower = run('logs', '-f', ref)
  await printed(follower, /before/)
  first.child.kill('SIGKILL')
  await first.exited
  writeFileSync(join(first.directory, 'go'), '')
  await printed(follower, /after/)
  expect(await ps()).toMatchObject([{ ref, status: 'running', lastLine: 'after', project: first.directory }])
  expect((await run('kill', 'bash-1')).stdout).toBe(`${ref} killed (stopped by a person)`)
  expect(await follower).toMatchObject({ exitCode: 0, stdout: 'before\nafter' })
  expect(await ps()).toEqual([])

  const { content } = await (await agent(...state)).untilNotice('job_list')
  expect(content[1].text).toMatch(/bash-1.*stopped by a person/)
})

test('looking does not stop what a persistent command left running while no host was alive', async () => {
  const { run, ps, agent, home } = person()
  const host = await agent('--state', join(home, 'state'))
  await background(host, `${awaitFile('go')}; sleep 600 & echo $!`, { persist: true })
  await eventually(() => processesIn(host.directory).length).toBeGreaterThan(1)
  host.child.kill('SIGKILL')
  await host.exited
  writeFileSync(join(host.directory, 'go'), '')
  let pid
  await eventually(async () => (pid = Number((await ps())[0].lastLine))).toBeGreaterThan(0)
  for (const _ of [1, 2]) expect(await ps()).toMatchObject([{ status: 'running' }])
  expect(isAlive(pid)).toBe(true)
  await run('kill', 'bash-1')
  expect(isAlive(pid)).toBe(false)
})

test('a program that opts in is reached, and still exits by itself', async () => {
  const { run, env } = person()
  const program = runHost(
    `import { createActor, toPromise } from 'xstate'
    import { fromJob } from 'xstate-jobs'
    import { shareJobs } from 'xstate-jobs/inspector'
    import { shellJob } from 'xstate-jobs/shell'
    const { inspect } = await shareJobs()
    const actor = createActor(fromJob(() => shellJob({ command: 'sleep 600' }), { reject: false }), { inspect }).start()
    console.log('started')
    console.log((await toPromise(actor)).snapshot.detail)`,
    { env },
  )
  await program.printed(/started/)
  expect((await run('kill', 'bash-1')).exitCode).toBe(0)
  expect(await program.ended).toMatchObject({ exitCode: 0, output: 'started\nstopped by a person\n' })
})

test('shareJobs names a state folder that is not there', async () => {
  const state = join(person().home, 'missing')
  await expect(shareJobs({ state })).rejects.toMatchObject({
    name: 'JobError',
    code: 'invalid-argument',
    message: expect.stringContaining(`the state folder ${state} does not exist`),
  })
})

test('each job has a REF of its own, although two registries in one program give the same id', async () => {
  const { run, ps, env } = person()
  const program = runHost(
    `import { createActor, toPromise } from 'xstate'
    import { fromJob } from 'xstate-jobs'
    import { shareJobs } from 'xstate-jobs/inspector'
    import { shellJob } from 'xstate-jobs/shell'
    const { inspect } = await shareJobs()
    const logic = fromJob(({ input }) => shellJob({ command: input }), { reject: false })
    const actors = ['sleep 601', 'sleep 602'].map((input) => createActor(logic, { input, inspect }).start())
    console.log('started')
    console.log((await Promise.race(actors.map(toPromise))).snapshot.label)
    actors[0].stop()`,
    { env },
  )
  await program.printed(/started/)
  const [, { ref }] = await ps()
  expect((await run('kill', ref)).stdout).toBe(`${ref} killed (stopped by a person)`)
  expect((await program.ended).output).toBe('started\nsleep 602\n')
})

test('kill stops several jobs although one is not there', async () => {
  const { run, ps, agent } = person()
  const model = await agent()
  for (const _ of [1, 2, 3]) await background(model, 'sleep 600')
  const { stdout, stderr, exitCode } = await run('kill', 'bash-1', 'bash-9', 'bash-3')
  expect(stdout.match(/bash-\d killed/g).sort()).toEqual(['bash-1 killed', 'bash-3 killed'])
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('no job "bash-9"')])
  expect(await ps()).toMatchObject([{ id: 'bash-2' }])
})

describe.runIf(process.platform === 'linux')('attach', () => {
  const sizeTeller = `trap 'echo "size $(stty size)"' WINCH; echo ready; ${awaitFile('never')}`

  test.each([false, true])(
    "a job has the person's window size, and follows it (persist: %s)",
    async (persist) => {
      const { agent, inTerminal, home } = person()
      const model = await agent('--state', join(home, 'state'))
      await background(model, `printf '%0110d\\n' 0; ${sizeTeller}`, { tty: true, persist })
      await model.text('job_wait', { job_id: 'bash-1', pattern: 'ready', offset: 0 })
      const resizer = `(${awaitFile('resize')}; stty cols 60 </dev/tty) &`
      const terminal = inTerminal('attach', 'bash-1', (line) => `${resizer} ${line}`)
      await terminal.shows('size 24 100')
      writeFileSync(join(home, 'resize'), '')
      await terminal.shows('size 24 60')
      expect(await model.text('job_output', { job_id: 'bash-1', screen: true })).toMatch(/^0{60}\n0{50}\n/)
      terminal.type('\x1d')
      await terminal.closed
      await model.text('job_kill', { job_id: 'bash-1' })
    },
  )

  test('a size that was given with no host alive is known to the next host', async () => {
    const { agent, inTerminal, home } = person()
    const state = ['--state', join(home, 'state')]
    const first = await agent(...state)
    await background(first, `printf '%0110d\\n' 0; ${sizeTeller}`, { tty: true, persist: true })
    await first.text('job_wait', { job_id: 'bash-1', pattern: 'ready', offset: 0 })
    first.child.kill('SIGKILL')
    await first.exited
    const terminal = inTerminal('attach', 'bash-1')
    await terminal.shows('size 24 100')
    terminal.type('\x1d')
    await terminal.closed
    const next = await agent(...state)
    expect(await next.text('job_output', { job_id: 'bash-1', screen: true })).toMatch(/^0{100}\n0{10}\n/)
    await next.text('job_kill', { job_id: 'bash-1' })
  })

  test('a person types a password that the model never sees, and detaches', async () => {
    const { agent, inTerminal } = person()
    const model = await agent()
    await background(
      model,
      `printf '\\e[1mhi\\e[0m\\n'; read -sp 'Password: ' word; echo "got \${#word}"; read; exit 5`,
      { tty: true },
    )
    const first = inTerminal('attach', 'bash-1')
    await first.shows('Password: ')
    first.type('hunter2\r')
    await first.shows('got 7')
    first.type('\x1d')
    expect(await first.closed).toMatch(/.\[1mhi[^]*detached; \d+\/bash-1 goes on\s+exit 0 +icanon/)
    expect(await model.text('job_output', { job_id: 'bash-1' })).toMatch(/^hi\nPassword: got 7\n/)

    const second = inTerminal('attach', 'bash-1')
    await second.shows('got 7')
    second.type('\r')
    expect(await second.closed).toMatch(/exit 5 +icanon/)
  })

  test('a full-screen program is drawn with its modes, however long ago it set them', async () => {
    const { agent, inTerminal } = person()
    const model = await agent()
    const frames = String.raw`printf '\e[3;1Hframe %d' $(seq 10000)`
    await background(model, String.raw`printf '\e[?1049h\e[?1h\e[Htitle'; ${frames}; echo done; cat`, {
      tty: true,
    })
    await model.text('job_wait', { job_id: 'bash-1', pattern: 'done', offset: 0 })
    const terminal = inTerminal('attach', 'bash-1')
    await terminal.shows('frame 10000')
    terminal.type('\x1d')
    expect(await terminal.closed).toMatch(/\[\?1049h[^]*title[^]*\[\?1h[^]*\[\?1049l/)
  })

  test('input that a host did not confirm is not sent again, and nothing after it is sent', async () => {
    const { agent, inTerminal, run, home } = person()
    await background(await agent(), 'echo ready; cat', { stdin: true })
    const socket = join(
      home,
      '.xstate-jobs',
      readdirSync(join(home, '.xstate-jobs')).find((name) => name.endsWith('.sock')),
    )
    const terminal = inTerminal('attach', 'bash-1')
    await terminal.shows('ready')
    // From here on, the host's place is taken by one that is lost once it has been sent some input.
    const standIn = createServer(({ method, socket }) => method === 'POST' && socket.destroy())
    onTestFinished(() => standIn.close().closeAllConnections())
    renameSync(socket, `${socket}.aside`)
    await once(standIn.listen(socket), 'listening')
    terminal.type('lost\r')
    await terminal.shows('typing has stopped')
    renameSync(`${socket}.aside`, socket)
    terminal.type('later\r\x1d')
    expect(await terminal.closed).toMatch(/exit 1 +icanon/)
    expect((await run('logs', 'bash-1')).stdout).toBe('ready')
  })

  test('the key detaches although the host has frozen', async () => {
    const { agent, inTerminal } = person()
    const model = await agent()
    await background(model, 'echo ready; cat', { tty: true })
    const terminal = inTerminal('attach', 'bash-1')
    await terminal.shows('ready')
    model.child.kill('SIGSTOP')
    terminal.type('x\x1d')
    expect(await terminal.closed).toMatch(/detached[^]*exit 0 +icanon/)
    model.child.kill('SIGCONT')
  })

  test('nothing that is sent to a persistent job is lost as its host shuts down', async () => {
    const { run, agent, home } = person()
    const model = await agent('--state', join(home, 'state'))
    await background(model, 'echo ready; cat', { stdin: true, persist: true })
    const attached = run('attach', 'bash-1')
    await printed(attached, /ready/)
    let sent = ''
    const typist = setInterval(() => {
      sent += 'x'
      attached.stdin.write('x')
    }, 20)
    model.child.stdin.end()
    await eventually(() => isAlive(model.child.pid)).toBe(false)
    clearInterval(typist)
    attached.stdin.end()
    const { exitCode, stderr } = await attached
    await eventually(async () => (await run('logs', 'bash-1')).stdout).toBe(`ready\n${sent}`)
    await run('kill', 'bash-1')
    expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' })
  })

  test('typing goes on after Ctrl-Z and fg', async () => {
    const { agent, inTerminal } = person()
    await background(await agent(), 'echo ready; read -r line; exit $line', { stdin: true })
    const terminal = inTerminal('attach', 'bash-1', (line) => `set -m; ${line}; echo suspended; fg`)
    await terminal.shows('ready')
    terminal.type('\x1a')
    await terminal.shows('suspended')
    terminal.type('7\r')
    expect(await terminal.closed).toMatch(/exit 7 +icanon/)
  })

  test('piped text stops at the first part that the job refuses', async () => {
    const { run, agent } = person()
    await background(await agent(), 'sleep 600', { stdin: true })
    const { exitCode, stderr } = await run('attach', 'bash-1', { input: 'x'.repeat(6_000_000) })
    expect([exitCode, stderr.split('\n')]).toEqual([1, [expect.stringContaining('waiting unread')]])
  })

  test('a job with stdin gets piped text, edited lines and the end of input', async () => {
    const { run, agent, inTerminal } = person()
    const model = await agent()
    await background(model, 'while read -r line; do echo "<$line>"; done; exit 6', { stdin: true })
    await background(model, 'sleep 600', { stdin: false })
    expect((await run('attach', 'bash-1', { input: 'piped\n' })).exitCode).toBe(0)
    const terminal = inTerminal('attach', 'bash-1')
    await terminal.shows('<piped>')
    terminal.type('typex\x7fd\r')
    await terminal.shows('<typed>')
    terminal.type('\x04')
    expect(await terminal.closed).toMatch(/exit 6 +icanon/)
    expect(await run('attach', 'bash-2')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('neither tty nor stdin'),
    })
  })
})
