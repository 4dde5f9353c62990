import { existsSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import {
  awaitFile,
  eventually,
  hasProc,
  patienceMs,
  processesIn,
  scratchDirectory,
} from '../../../support/processes.js'
import { filesUnder, keepersIn, setUpState } from './persistent-support.js'
import { daemon, setUpShell, sleeper } from './support.js'

const tree = `sleep 300 & ${daemon}`
const started = (command, more = {}) =>
  `const id = await ready(start(${JSON.stringify(command)}, ${JSON.stringify(more)}));`
const hostEndings = [
  ['a shutdown', 'await jobs.dispose()'],
  ['a shutdown and process.exit', 'await jobs.dispose(); process.exit(0)'],
  ['SIGKILL', 'die()'],
]

describe.runIf(hasProc)('a persistent command', () => {
  test.for(hostEndings)('outlives %s, and its output goes on without repeats', async ([, ending]) => {
    const { afterHost, open, touch, textOf, allGone } = setUpState()
    const command = `echo run >>runs; echo ready; ${awaitFile('a')}; echo unseen; ${awaitFile('b')}; echo last`
    const first = await afterHost(`${started(command)} console.log(jobs.read(id, owner).text); ${ending}`)
    expect(first).toBe('ready\n\n')
    touch('a')

    const { jobs, owner, printed, settled, warnings } = open()
    await printed('bash-1', 'unseen')
    expect(jobs.get('bash-1', owner).status).toBe('running')
    expect(jobs.read('bash-1', owner).text).toBe('unseen\n')
    touch('b')
    expect(await settled()).toMatchObject({ status: 'completed', text: 'ready\nunseen\nlast\n' })
    expect(jobs.read('bash-1', owner).text).toBe('last\n')
    expect([textOf('runs'), warnings]).toEqual(['run\n', []])
    await allGone()
  })

  describe.for([10, 500_000])('of %i bytes', (bytes) => {
    test.for(hostEndings)('runs although %s comes in the tick of its start', async ([, ending]) => {
      const { afterHost, open } = setUpState()
      await afterHost(`start('text=' + 'x'.repeat(${bytes}) + '; echo \${#text}'); ${ending}`)
      expect(await open().settled()).toMatchObject({ detail: 'exit code: 0', text: `${bytes}\n` })
    })
  })

  test('that exits while no host runs is reported with its code and its true time', async () => {
    const { afterHost, open, touch, allGone } = setUpState()
    await afterHost(`${started(`echo ready; ${awaitFile('go')}; echo bye; exit 7`)} die()`)
    const before = Date.now()
    touch('go')
    await allGone()
    const after = Date.now()

    const { jobs, owner } = open()
    const notices = jobs.openNotices(owner, {})
    await eventually(() => jobs.get('bash-1', owner).status).toBe('completed')
    const [notice] = notices.take()
    expect(notice).toMatchObject({ id: 'bash-1', detail: 'exit code: 7', data: { exitCode: 7 } })
    expect(notice.finishedAt).toBeGreaterThanOrEqual(before)
    expect(notice.finishedAt).toBeLessThanOrEqual(after)
    expect(jobs.read('bash-1', owner).text).toBe('ready\nbye\n')
  })

  test('knows its own processes from others, under its host and under the next', async () => {
    const { open, textOf } = setUpState()
    const first = open()
    await first.printed(first.start(`sleep 300 & echo $! >pid; ${sleeper}`), 'ready')
    const pids = [Number(textOf('pid')), process.pid]
    const asked = ({ jobs, owner }) => pids.map((pid) => jobs.hasProcess('bash-1', pid, owner))
    expect(asked(first)).toEqual([true, false])
    await first.jobs.dispose()
    const second = open()
    expect(asked(second)).toEqual([true, false])
    await second.owner.dispose()
  })

  test('is killed with its whole tree by the next host', async () => {
    const { afterHost, open, cwd, allGone } = setUpState()
    await afterHost(`${started(tree)} die()`)
    const { jobs, owner, settled } = open()
    expect(processesIn(cwd).length).toBeGreaterThanOrEqual(3)
    jobs.kill('bash-1', owner, 'enough\n"now"')
    expect(await settled()).toMatchObject({ status: 'killed', detail: 'enough\n"now"; forced with SIGKILL' })
    expect(processesIn(cwd)).toEqual([])
    await allGone()
  })

  test.for(hostEndings)('stops, with no later host, when %s follows its kill at once', async ([, ending]) => {
    const { afterHost, open, allGone } = setUpState()
    await afterHost(`${started(sleeper)} jobs.kill(id, owner, 'enough'); ${ending}`)
    await allGone()
    expect(await open().settled()).toMatchObject({ status: 'killed', detail: 'enough' })
  })

  test.for([
    ['its own host', 'await jobs.wait(id, 20_000, owner); await jobs.dispose()', true],
    ['no host', 'die()', true],
    ['a later host', 'die()', false],
  ])('meets its deadline under %s', async ([, ending, endsFirst]) => {
    const { afterHost, open, allGone } = setUpState()
    await afterHost(`const id = start('sleep 300', { timeoutMs: 1500 }); ${ending}`)
    if (endsFirst) await allGone()
    expect(await open().settled()).toMatchObject({ status: 'killed', detail: 'timed out after 1500 ms' })
    await allGone()
  })

  test('keeps a capped log, with its beginning and its end, while no host runs', async () => {
    const { afterHost, open, touch, state, cwd } = setUpState()
    const maxLogBytes = 400_000
    const command = `echo ready; ${awaitFile('go')}; seq 2000000; touch written; ${awaitFile('end')}`
    await afterHost(`${started(command, { maxLogBytes })} die()`)
    touch('go')
    await eventually(() => existsSync(`${cwd}/written`)).toBe(true)
    const sizes = filesUnder(`${state}/jobs`).map((file) => statSync(file, { throwIfNoEntry: false })?.size)
    expect(sizes.reduce((sum, size = 0) => sum + size, 0)).toBeLessThan(1.5 * maxLogBytes)

    const { jobs, owner, settled } = open()
    touch('end')
    expect((await settled()).text).toMatch(/^ready\n1\n2\n/)
    expect(jobs.peek('bash-1', owner, { tailLines: 2 }).text).toBe('1999999\n2000000\n')
  })

  test.for([
    ['SIGKILL', { status: 'failed', detail: expect.stringMatching(/^lost: .*keeper was killed/) }],
    ['SIGTERM', { status: 'killed', detail: 'its keeper got SIGTERM; forced with SIGKILL' }],
  ])('ends with its whole tree when its keeper gets %s', async ([signal, ending]) => {
    const { afterHost, open, state, allGone } = setUpState()
    await afterHost(`${started(tree)} die()`)
    process.kill(keepersIn(state)[0], signal)
    await allGone()
    expect(await open().settled()).toMatchObject({ ...ending, text: 'ready\n' })
  })

  test('is not reported lost while any of its processes is left', async () => {
    const { afterHost, open, state, cwd } = setUpState()
    await afterHost(`${started(tree)} die()`)
    const { settled } = open()
    process.kill(keepersIn(state)[0], 'SIGKILL')
    expect((await settled()).detail).toMatch(/^lost: /)
    expect(processesIn(cwd)).toEqual([])
  })

  test('is stopped before it is written off, when its state folder is moved under a host', async () => {
    const { afterHost, open, state, cwd } = setUpState()
    await afterHost(`${started(tree)} die()`)
    const { settled } = open()
    renameSync(state, join(scratchDirectory(), 'moved'))
    expect((await settled()).detail).toMatch(/^lost: .*moved/)
    expect(processesIn(cwd)).toEqual([])
  })

  test('is stopped, and forgotten, when its owner is disposed of', async () => {
    const { afterHost, open, cwd, state, allGone } = setUpState()
    await afterHost(`${started(tree)} await jobs.dispose()`)
    const second = open()
    expect(processesIn(cwd)).not.toEqual([])
    await second.owner.dispose()
    expect([processesIn(cwd), filesUnder(`${state}/jobs`)]).toEqual([[], []])
    await second.jobs.dispose()
    const { jobs, owner } = open()
    expect(jobs.list(owner)).toEqual([])
    await allGone()
  })

  test('stops when its state folder is deleted, and does not make the folder again', async () => {
    const { afterHost, state, allGone } = setUpState()
    await afterHost(`${started(`trap 'seq 5000' TERM; seq 500; ${tree}`)} die()`)
    rmSync(state, { recursive: true })
    await allGone()
    expect(existsSync(state)).toBe(false)
  })

  test('is lost to a live host whose state folder is deleted, and stops', async () => {
    const { open, state, allGone } = setUpState()
    const { start, printed, settled } = open()
    await printed(start(tree), 'ready')
    rmSync(state, { recursive: true })
    expect(await settled()).toMatchObject({ status: 'failed', detail: expect.stringContaining('deleted') })
    await allGone()
  })

  test('gets its environment, which never reaches the disk', async () => {
    const { afterHost, state, textOf } = setUpState()
    const command = `echo "$FROM_HOST $GIVEN \${REMOVED-unset} $TERM" >seen; ${sleeper}`
    const more = `{ env: { GIVEN: 'given-secret', REMOVED: undefined } }`
    const env = { FROM_HOST: 'host-secret', REMOVED: 'set' }
    await afterHost(`await ready(start(${JSON.stringify(command)}, ${more})); die()`, { env })
    expect(textOf('seen')).toBe('host-secret given-secret unset xterm-256color\n')
    const files = [...filesUnder(state), `/proc/${keepersIn(state)[0]}/cmdline`]
    expect(files.filter((file) => /(host|given)-secret/.test(readFileSync(file, 'latin1')))).toEqual([])
  })

  test('never runs if its ticket could not be stored', async () => {
    const { state, cwd, allGone } = setUpState()
    const update = () => {
      throw new Error('the disk is full')
    }
    await using jobs = createJobRegistry({ store: { ...openSqliteStore(state), update }, onWarning() {} })
    jobs.attachController('test')
    const id = jobs.start(shellJob({ command: 'touch ran', cwd, persist: true }))
    expect(await jobs.wait(id, patienceMs)).toMatchObject({
      status: 'failed',
      detail: 'it could not be made to outlive the host; the command was not run',
    })
    await allGone()
    expect(existsSync(`${cwd}/ran`)).toBe(false)
  })
})

test('persist without a store is refused with the remedy', () => {
  const { start, jobs } = setUpShell()
  expect(() => start('true', { persist: true })).toThrow(/give the registry a store.*--state DIR/)
  expect(jobs.list()).toEqual([])
})

test('persist is refused together with keepDescendants', () => {
  expect(() => shellJob({ command: 'true', persist: true, keepDescendants: true })).toThrow(/keepDescendants/)
})

test('the pid of a command is its own, under its host and under the next, and then that of what it left', async () => {
  const { open, touch, textOf } = setUpState()
  const first = open()
  const command = `echo $$ >pid; echo ready; ${awaitFile('go')}; sleep 300 & echo $! >pid`
  const id = first.start(command, { adoptLeftovers: true })
  await first.printed(id, 'ready')
  await eventually(() => first.jobs.pidOf(id, first.owner)).toBe(Number(textOf('pid')))
  await first.jobs.dispose()
  const { jobs, owner, settled } = open()
  expect(jobs.pidOf(id, owner)).toBe(Number(textOf('pid')))
  touch('go')
  await settled(id)
  expect([jobs.pidOf(id, owner), jobs.pidOf('bash-2', owner)]).toEqual([undefined, Number(textOf('pid'))])
})
