import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { outcomeOf } from '../../../../adapters/producers/shell/ending.js'
import { eventually, isAlive, patienceMs, quote, stateOf, statOf } from '../../../support/processes.js'
import { endlessGraceMs, setUpShell, sleeper, stubborn } from './support.js'
import { withoutProc } from './without-proc.js'

describe.each([
  ['by default', shellJob],
  ['without /proc', withoutProc],
])('%s', (_, declare) => {
  test.each([0, 3, 127, 130, 143, 147, 255])(
    'exit %i is completed, and listeners hear the code',
    async (exitCode) => {
      const { jobs, start } = setUpShell({ declare })
      const heard = new Promise((resolve) => jobs.onJobDone(resolve))
      start(`exit ${exitCode}`)
      expect(await heard).toMatchObject({
        status: 'completed',
        detail: `exit code: ${exitCode}`,
        data: { exitCode },
      })
    },
  )

  test.each(['SEGV', 'TERM', 'KILL', 'INT', 'PIPE'])(
    'a SIG%s that we did not send is a failure',
    async (name) => {
      const signal = `SIG${name}`
      const ending = await setUpShell({ declare }).run(`ulimit -c 0; kill -${name} $$`)
      expect(ending).toMatchObject({ status: 'failed', detail: `signal: ${signal}`, data: { signal } })
    },
  )

  test.runIf(process.platform === 'linux').for([
    ['$$', 'signal: SIG34'],
    ['$PPID; sleep 300', expect.stringMatching(/^signal: unknown/)],
  ])('a signal that Node has no name for is a failure too: kill -34 %s', async ([target, detail]) => {
    expect(await setUpShell({ declare }).run(`kill -34 ${target}`)).toMatchObject({
      status: 'failed',
      detail,
    })
  })

  test.for([{}, { tty: true }])(
    "killing a command's parent ends that job alone, with %j",
    async (options) => {
      const { jobs, startReady, settled } = setUpShell({ declare })
      const [doomed, spared] = [await startReady(`exec ${sleeper}`, options), await startReady(sleeper)]
      const pid = jobs.pidOf(doomed)
      const { parent } = statOf(pid)
      expect(parent).not.toBe(process.pid)
      process.kill(parent, 'SIGTERM')
      expect(await settled(doomed)).toMatchObject({ status: 'failed', data: { signal: 'SIGTERM' } })
      expect([isAlive(pid), jobs.get(spared).status]).toEqual([false, 'running'])
    },
  )

  test('a command can signal its own group, and no search of command lines finds its parent', async () => {
    const command = `trap '' TERM; kill 0; kill -- -$$; cat /proc/$PPID/cmdline || ps -o args= -p $PPID # needle`
    const { text, detail } = await setUpShell({ declare }).run(command)
    expect([text, detail]).toEqual([expect.stringMatching(/^(?![^]*needle)[^]*bash/), 'exit code: 0'])
  })

  test('a command that is paused and resumed has not ended', async () => {
    const { jobs, startReady, settled } = setUpShell({ declare })
    const id = await startReady('echo ready; kill -STOP $$; exit 6')
    await eventually(() => stateOf(jobs.pidOf(id))).toBe('T')
    expect(jobs.get(id).status).toBe('running')
    process.kill(jobs.pidOf(id), 'SIGCONT')
    expect(await settled(id)).toMatchObject({ detail: 'exit code: 6', text: 'ready\n' })
  })

  test.for([{}, { tty: true }])(
    'a pause that is over at once is not taken for the ending, with %j',
    async (options) => {
      const { run } = setUpShell({ declare })
      const resumer = 'while kill -CONT $$; do :; done 2>/dev/null &'
      for (const pauses of [1, 1, 1, 2, 200]) {
        const command = `${resumer} for ((n = 0; n < ${pauses}; n++)); do kill -STOP $$; done; exit 6`
        expect(await run(command, options)).toMatchObject({ status: 'completed', data: { exitCode: 6 } })
      }
    },
  )

  test('an interactive shell leaves without being forced', async () => {
    const { jobs, start, printed, kill } = setUpShell({ declare })
    const id = start('bash --norc', { tty: true, graceMs: endlessGraceMs })
    jobs.input(id, 'echo $((6 * 7))\r')
    await printed(id, '42')
    expect(await kill(id, 'enough')).toMatchObject({ status: 'killed', detail: 'enough' })
  })

  test('a job that times out is killed even if it exits 0, and a notice is owed', async () => {
    const { jobs, start } = setUpShell({ declare })
    const heard = new Promise((resolve) => jobs.onJobDone(resolve))
    start(`trap 'exit 0' TERM; sleep 300 & wait`, { timeoutMs: 300 })
    const detail = expect.stringContaining('timed out after 300 ms')
    expect(await heard).toMatchObject({ status: 'killed', detail, reported: false })
  })

  test('a kill that comes after the exit, before the host has noticed it, does not claim the ending', async () => {
    const { cwd, start, kill } = setUpShell({ declare })
    const id = start('echo $$ >pid; exit 5')
    spawnSync('sh', ['-c', 'until [ -s pid ]; do sleep 0.01; done'], { cwd, timeout: patienceMs })
    const pid = readFileSync(join(cwd, 'pid'), 'utf8').trim()
    while (isAlive(pid));
    expect(await kill(id)).toMatchObject({ status: 'completed', detail: 'exit code: 5' })
  })

  test('a kill after the job has settled signals nothing', async () => {
    const hooks = declare({ command: 'true' }).run()
    await hooks.done
    const signalled = vi.spyOn(process, 'kill')
    onTestFinished(() => signalled.mockRestore())
    hooks.cancel()
    await setUpShell({ declare }).run('true')
    expect(signalled.mock.calls.filter(([, signal]) => signal !== 0)).toEqual([])
  })
})

describe('without /proc', () => {
  test.each([
    ['obeys SIGTERM', `${sleeper} & echo $!; wait`],
    ['has left the group, and outlives its parent', `set -m; bash -c ${quote(stubborn)} & echo $!; wait`],
    ['ignores SIGTERM', `trap '' TERM; sleep 300 & echo $!; ${stubborn}`],
  ])('a kill ends a child that %s', async (_, command) => {
    const { startReady, printed, jobs } = setUpShell({ declare: withoutProc })
    const id = await startReady(command, { graceMs: 100 })
    const pid = await printed(id, '^\\d+$')
    jobs.kill(id)
    expect((await jobs.wait(id, patienceMs)).status).toBe('killed')
    expect(isAlive(pid)).toBe(false)
  })

  test('leftovers in the group are stopped, and the result says so', async () => {
    const { detail, text } = await setUpShell({ declare: withoutProc }).run('sleep 300 & echo $!')
    expect(detail).toMatch(/^exit code: 0; stopped 1 leftover process \((sleep|bash)\)$/)
    expect(isAlive(text.trim())).toBe(false)
  })

  test('an orphan that left the group escapes, but cannot keep the job from settling', async () => {
    const { detail, text } = await setUpShell({ declare: withoutProc }).run('set -m; sleep 300 & echo $!')
    expect(detail).toBe('exit code: 0')
    expect(isAlive(text.trim())).toBe(true)
  })
})

test('the last words and the code of a short job arrive every time', async () => {
  const { run } = setUpShell()
  for (let round = 0; round < 40; round++) {
    for (const ending of await Promise.all(Array.from({ length: 5 }, () => run('echo boom >&2; exit 7')))) {
      expect(ending).toMatchObject({ text: 'boom\n', detail: 'exit code: 7' })
    }
  }
})

test('a process that could not be stopped is named, and the job is not called killed', () => {
  const ending = { signal: 'SIGTERM', commandStopped: true, forced: true, found: ['sudo'], survivors: [42] }
  expect(outcomeOf(ending, 'enough')).toMatchObject({
    status: 'failed',
    detail: 'enough; could not stop pid 42; work may be orphaned',
  })
})
