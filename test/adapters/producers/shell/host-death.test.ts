import { spawn, spawnSync } from 'node:child_process'
import { readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  eventually,
  expectToDie,
  hasProc,
  isAlive,
  librarySeesProc,
  processesIn,
  quote,
  runHost,
  scratchDirectory,
} from '../../../support/processes.js'
import {
  daemon,
  hostSource,
  nested,
  node,
  readyHost,
  sleeper,
  startAll,
  stubborn,
  watchdogsOf,
} from './support.js'

const outsideGroup = `setsid sh -c ${quote(stubborn)} & wait`
const oddlyNamed = `printf 'a) Z\\n(' >/proc/$$/comm; ${stubborn}`
const expectEmpty = (cwd) => eventually(() => processesIn(cwd)).toEqual([])

describe.runIf(hasProc)('no process of a job is left', () => {
  test.each([
    ['exit', 'process.exit(3)'],
    ['a throw', 'throw new Error()'],
  ])('when the host ends by %s', async (_, ending) => {
    const cwd = scratchDirectory()
    const host = await readyHost(
      cwd,
      `${startAll(sleeper, daemon)} process.stdin.on('data', () => { ${ending} })`,
    )
    host.child.stdin.write('go')
    await expectEmpty(cwd)
  })

  test.each(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'])('when the host ends by %s', async (signal) => {
    const cwd = scratchDirectory()
    const host = await readyHost(cwd, startAll(sleeper, stubborn, daemon))
    const watchdogs = watchdogsOf(host.child)
    host.child.kill(signal)
    expect((await host.ended).signal).toBe(signal)
    await expectEmpty(cwd)
    await expectToDie(watchdogs)
  })

  // Bash takes up POSIX mode when it is called `sh`, which is how macOS runs it.
  test.each([
    ['sh', '/proc', [daemon, oddlyNamed]],
    ['bash', '/proc', [daemon, oddlyNamed]],
    ['sh', '/no/such/dir', [outsideGroup]],
    ['bash', '/no/such/dir', [outsideGroup]],
  ])('when the watchdog is %s and reads %s; traps run, and a bystander lives', async (shell, proc, more) => {
    const [cwd, elsewhere] = [scratchDirectory(), scratchDirectory()]
    const sh = join(elsewhere, 'sh')
    symlinkSync(String(spawnSync('sh', ['-c', `command -v ${shell}`]).stdout).trim(), sh)
    const bystander = spawn('sleep', ['300'], { cwd: elsewhere })
    const trapping = `trap 'echo yes >cleaned; exit' TERM; ${sleeper} & wait`
    const body = startAll(trapping, stubborn, ...more).replace(
      'start(command)',
      'start(command, { graceMs: 1000 })',
    )
    const host = await readyHost(cwd, body, { procRoot: proc, shell: sh })
    host.child.kill('SIGKILL')
    await expectEmpty(cwd)
    expect(readFileSync(join(cwd, 'cleaned'), 'utf8')).toBe('yes\n')
    expect(isAlive(bystander.pid)).toBe(true)
  })

  test.each(['/proc', '/no/such/dir'])(
    'when the host dies in a burst of starts, reading %s',
    async (proc) => {
      const cwd = scratchDirectory()
      const body = `for (let n = 0; n < 30; n++) start('sleep 300 & sleep 300'); process.kill(process.pid, 'SIGKILL')`
      expect((await runHost(hostSource(cwd, body, { procRoot: proc })).ended).signal).toBe('SIGKILL')
      await expectEmpty(cwd)
    },
  )

  test.each([1, 2])('when the host dies with hosts nested %i deep inside it', async (depth) => {
    const cwd = scratchDirectory()
    const host = await readyHost(cwd, startAll(nested(cwd, depth, daemon)))
    host.child.kill('SIGKILL')
    await expectEmpty(cwd)
  })

  test('when a host without /proc dies with another inside it, whose watchdog is left to finish', async () => {
    const [cwd, blind] = [scratchDirectory(), { procRoot: '/no/such/dir' }]
    const inner = node(hostSource(cwd, startAll(`(sh -c ${quote(stubborn)} &); exec sleep 300`), blind))
    const host = await readyHost(cwd, startAll(inner), blind)
    host.child.kill('SIGKILL')
    await expectEmpty(cwd)
  })

  test('when Node can no longer be run', async () => {
    const cwd = scratchDirectory()
    const host = await readyHost(cwd, startAll(stubborn, `${sleeper} & wait`), { node: '/no/such/node' })
    host.child.kill('SIGKILL')
    await expectEmpty(cwd)
  })

  test('when the watchdog was killed before the host', async () => {
    const cwd = scratchDirectory()
    const untagged = `ulimit -S -m hard; ${stubborn}`
    const host = await readyHost(
      cwd,
      `${startAll(daemon, untagged)} process.stdin.on('data', () => process.exit())`,
    )
    await eventually(() => watchdogsOf(host.child)).toHaveLength(1)
    const [first] = watchdogsOf(host.child)
    process.kill(first, 'SIGKILL')
    await eventually(() => watchdogsOf(host.child).filter((pid) => pid !== first)).toHaveLength(1)
    host.child.stdin.write('go')
    await expectEmpty(cwd)
  })

  test('when a child has left the session and lost the tag', async () => {
    const cwd = scratchDirectory()
    const host = await readyHost(
      cwd,
      startAll(`(ulimit -S -m hard; exec setsid sh -c ${quote(stubborn)}) & wait`),
    )
    host.child.kill('SIGKILL')
    await expectEmpty(cwd)
  })

  test.each([
    ['/proc', `${librarySeesProc ? 'setsid ' : ''}sleep 300 &`],
    ['/no/such/dir', 'sleep 300 &'],
  ])(
    'when the host exits with kept descendants, which do not hold it, reading %s',
    async (procRoot, command) => {
      const cwd = scratchDirectory()
      const body = `await jobs.wait(start('${command}', { keepDescendants: true }), 9e4)
      console.log('ready'); process.stdin.resume()`
      const host = await readyHost(cwd, body, { procRoot })
      host.child.stdin.end()
      expect((await host.ended).exitCode).toBe(0)
      await expectEmpty(cwd)
    },
  )
})

test.runIf(hasProc)("a host's death spares the jobs of another host", async () => {
  const [doomed, spared] = [scratchDirectory(), scratchDirectory()]
  const [first] = await Promise.all([
    readyHost(doomed, startAll(stubborn)),
    readyHost(spared, startAll(sleeper)),
  ])
  first.child.kill('SIGKILL')
  await expectEmpty(doomed)
  expect(processesIn(spared)).not.toEqual([])
})

test('no signal handler is installed, and an idle registry lets the host exit', async () => {
  const body = `
    const id = start(${JSON.stringify(sleeper)}, { stdin: true, timeoutMs: 9e5 })
    await ready(id)
    console.log(JSON.stringify(process.eventNames().filter((name) => String(name).startsWith('SIG'))))
    jobs.kill(id)`
  expect(await runHost(hostSource(scratchDirectory(), body)).ended).toMatchObject({
    exitCode: 0,
    output: '[]\n',
  })
})
