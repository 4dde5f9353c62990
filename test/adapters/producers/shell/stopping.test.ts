import { spawn } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  awaitFile,
  eventually,
  hasProc,
  isAlive,
  librarySeesProc,
  quote,
  root,
  stateOf,
} from '../../../support/processes.js'
import { daemon, endlessGraceMs, nested, node, setUpShell, sleeper, stubborn } from './support.js'

/** Orphans in a session of their own, which only /proc can find. */
const ifTagged = (...rows) => (librarySeesProc ? rows : [])

describe.runIf(hasProc)('a killed job', () => {
  test.each([
    ['a background child', `${sleeper} & wait`],
    ['a pipeline', `${sleeper} | cat | cat`],
    ['timeout', `timeout 300 ${sleeper} & wait`],
    ['job control', `set -m; ${sleeper} & wait`],
    ['setsid', `setsid ${sleeper} & wait`],
    ['env -i', `env -i ${sleeper} & wait`],
    ['nohup', `nohup ${sleeper} & wait`],
    ['npm run', 'HOME=$PWD npm run --silent --offline --no-update-notifier serve'],
    ['an orphan that drops the tag', `(ulimit -S -m hard; ${sleeper} &); sleep 300`],
    ['a child that drops the tag and the session', `(ulimit -S -m hard; exec setsid ${sleeper}) & wait`],
    ...ifTagged(
      ['a double fork', `(setsid env -i ${sleeper} &); sleep 300`],
      [
        'a name like a line of /proc',
        `(setsid sh -c 'printf "a) Z 1\\n(" >/proc/$$/comm; echo ready; sleep 300; :' &); sleep 300`,
      ],
    ),
  ])('leaves no process behind %s', async (_, command) => {
    const { cwd, startReady, kill, left } = setUpShell()
    writeFileSync(join(cwd, 'package.json'), JSON.stringify({ scripts: { serve: sleeper } }))
    const id = await startReady(command)
    expect(left()).not.toEqual([])
    expect(await kill(id)).toMatchObject({ status: 'killed' })
    expect(left()).toEqual([])
  })

  test('leaves nothing when it is killed as it starts', async () => {
    const { start, kill, left } = setUpShell()
    for (let round = 0; round < 20; round++) {
      expect((await kill(start('setsid sleep 300 & sleep 300', { graceMs: 200 }))).status).toBe('killed')
      expect(left()).toEqual([])
    }
  })

  test.each([
    ['ignores SIGTERM', stubborn],
    ['has a daemon that ignores SIGTERM', daemon],
    ['keeps forking', `trap '' TERM; echo ready; while :; do setsid sleep 300 & sleep 0.01; done`],
  ])('is forced after the grace, and frees its slot, if it %s', async (_, command) => {
    const { startReady, kill, left, run } = setUpShell({ maxConcurrentJobsPerOwner: 1 })
    const id = await startReady(command, { graceMs: 100 })
    expect(await kill(id, 'enough')).toMatchObject({
      status: 'killed',
      detail: 'enough; forced with SIGKILL',
    })
    expect(left()).toEqual([])
    expect((await run('true')).status).toBe('completed')
  })

  test('may run commands to clean up', async () => {
    const { startReady, kill } = setUpShell()
    const command = `trap 'sleep 0.3 && echo cleaned; exit' TERM; ${sleeper} & wait`
    expect((await kill(await startReady(command, { graceMs: endlessGraceMs }))).text).toBe('ready\ncleaned\n')
  })

  test.runIf(librarySeesProc)('has what its clean-up left running stopped within the grace', async () => {
    const { startReady, kill, left } = setUpShell()
    const command = `trap 'setsid sh -c "touch up; exec sleep 300" & ${awaitFile('up')}; exit' TERM; ${sleeper} & wait`
    expect((await kill(await startReady(command, { graceMs: endlessGraceMs }))).status).toBe('killed')
    expect(left()).toEqual([])
  })

  test('wakes a stopped child, which runs its trap', async () => {
    const { start, printed, kill } = setUpShell()
    const child = `trap 'echo woken; exit' TERM; echo $$; kill -STOP $$; sleep 300`
    const id = start(`bash -c ${quote(child)} & wait`, { graceMs: endlessGraceMs })
    const pid = await printed(id, '^\\d+$')
    await eventually(() => stateOf(pid)).toBe('T')
    expect(await kill(id)).toMatchObject({ status: 'killed', text: `${pid}\nwoken\n` })
  })

  test('frees its port for the next server', async () => {
    const { start, printed, kill } = setUpShell()
    const server = (port) =>
      `setsid ${node(`import net from 'node:net'
        const server = net.createServer().listen(${port}, '127.0.0.1', () => console.log('port ' + server.address().port))`)} & wait`
    const first = start(server(0))
    const line = await printed(first, '^port')
    await kill(first)
    expect(await printed(start(server(line.slice(5))), '^port')).toBe(line)
  })

  test('takes neither another job nor a bystander with it', async () => {
    const { cwd, jobs, startReady, kill, left } = setUpShell()
    const bystander = spawn('sleep', ['300'], { cwd })
    const other = await startReady(`setsid ${sleeper} & wait`)
    const before = left()
    await kill(await startReady(stubborn, { graceMs: 50 }))
    expect(left()).toEqual(before)
    expect(jobs.get(other).status).toBe('running')
    await kill(other)
    expect(left()).toEqual([bystander.pid])
  })

  test.each([1, 2])('leaves nothing of hosts nested %i deep inside it', async (depth) => {
    const { cwd, startReady, kill, left } = setUpShell()
    const id = await startReady(nested(cwd, depth, daemon))
    expect((await kill(id)).status).toBe('killed')
    expect(left()).toEqual([])
  })

  test('leaves nothing of `xstate-jobs run` on a command that ignores SIGTERM', async () => {
    const { start, printed, kill, left } = setUpShell()
    const argv = [process.execPath, join(root, 'dist/adapters/hosts/cli/bin.js'), 'run', stubborn]
    const id = start(argv.map(quote).join(' '), { graceMs: 200 })
    await printed(id, '\\| ready$')
    expect((await kill(id)).status).toBe('killed')
    expect(left()).toEqual([])
  })
})

describe.runIf(hasProc)('a job that exits by itself', () => {
  test.each([
    ['holds the output open', 'sleep 300 &'],
    ...ifTagged(['is a silent daemon', 'setsid sleep 300 >/dev/null 2>&1 &']),
    ['ignores SIGTERM', `trap '' TERM; sleep 300 &`],
  ])('stops a leftover that %s, and says so', async (_, leftover) => {
    const { run, left } = setUpShell()
    const command = `${leftover} until read -r name </proc/$!/comm; [ $name = sleep ]; do :; done; echo hi`
    expect(await run(command, { graceMs: 100 })).toMatchObject({
      status: 'completed',
      detail: 'exit code: 0; stopped 1 leftover process (sleep)',
      text: 'hi\n',
    })
    expect(left()).toEqual([])
  })

  test('settles although a leftover never stops writing', async () => {
    const { run, left } = setUpShell()
    expect((await run('yes & exit 4', { maxLogBytes: 1000 })).detail).toMatch(
      /^exit code: 4; stopped 1 leftover/,
    )
    expect(left()).toEqual([])
  })

  test('loses no output that is still on its way', async () => {
    expect((await setUpShell().run('exec > >(sleep .1; cat); echo late')).text).toBe('late\n')
  })

  test('with keepDescendants leaves processes that can go on writing', async () => {
    const { cwd, jobs, run, left } = setUpShell()
    const command = `(${awaitFile('go')}; seq 200000 && touch wrote; sleep 300) & echo $!`
    const { id, detail, text } = await run(command, { keepDescendants: true })
    expect(detail).toBe('exit code: 0')
    writeFileSync(join(cwd, 'go'), '')
    expect((await run(awaitFile('wrote'))).status).toBe('completed')
    expect(left()).toContain(Number(text))
    expect(jobs.peek(id).text).toBe(text)
  })

  test('keeps nothing if it is killed first, even with keepDescendants', async () => {
    const { start, printed, kill } = setUpShell()
    const id = start('setsid sleep 300 & echo $!; wait', { keepDescendants: true, graceMs: 200 })
    const pid = await printed(id, '^\\d+$')
    await kill(id)
    expect(isAlive(pid)).toBe(false)
  })
})
