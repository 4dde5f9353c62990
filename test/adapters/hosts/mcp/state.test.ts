import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { awaitFile, eventually, hasProc, processesIn } from '../../../support/processes.js'
import { setUpState } from '../../producers/shell/persistent-support.js'
import { cli } from '../cli/cli.js'
import { serve } from './support.js'

const held = `echo hello; ${awaitFile('go')}; echo bye; exit 3`

function setUp() {
  const world = setUpState()
  return { ...world, restart: () => serve({ flags: ['--state', world.state, '--cwd', world.cwd] }) }
}

async function stop({ child, exited }, signal?) {
  if (signal) child.kill(signal)
  else child.stdin.end()
  expect(await exited).toMatchObject(signal === 'SIGKILL' ? { signal } : { exitCode: 0 })
}

describe.runIf(hasProc)('with --state', () => {
  test.for([
    ['the end of stdin', undefined, 'killed, the host shut down'],
    ['SIGTERM', 'SIGTERM', 'killed, the host shut down'],
    ['SIGKILL', 'SIGKILL', 'failed, lost in a restart'],
  ])('jobs are found after %s, and each ending is told once', async ([, signal, ordinaryEnding]) => {
    const { restart, touch, allGone } = setUp()
    const first = await restart()
    expect(await first.text('bash', { command: held, description: 'build', persist: true })).toBe(
      'started background job bash-1',
    )
    await first.call('bash', { command: 'sleep 300', run_in_background: true })
    await eventually(() => first.text('job_output', { job_id: 'bash-1' })).toContain('hello')
    await stop(first, signal)

    const second = await restart()
    const [list, notice] = await second.texts('job_list')
    expect(list).toContain('bash-1 [bash] running — build')
    expect(notice).toContain(`job bash-2 (bash: sleep 300) finished [status: ${ordinaryEnding}]`)
    await stop(second, signal)
    touch('go')
    await allGone()

    const third = await restart()
    const { content } = await third.untilNotice('job_list')
    expect(content[1].text).toContain('job bash-1 (bash: build) finished [status: completed, exit code: 3]')
    expect(content[1].text).not.toContain('bash-2')
    await stop(third, signal)

    const fourth = await restart()
    expect(await fourth.texts('job_output', { job_id: 'bash-1' })).toEqual([
      'bye\n[status: completed, exit code: 3]',
    ])
    expect(await fourth.text('bash', { command: held, run_in_background: true })).toContain('job bash-3')
    await stop(fourth)
    expect([first, second, third, fourth].map(({ written }) => written.stderr).join('')).toBe('')
  })

  test('job_kill stops what an earlier server started', async () => {
    const { restart, cwd, allGone } = setUp()
    const first = await restart()
    await first.call('bash', { command: 'setsid sleep 300 & sleep 300', persist: true })
    await eventually(() => processesIn(cwd).length).toBeGreaterThan(1)
    await stop(first)
    const second = await restart()
    await second.call('job_kill', { job_id: 'bash-1' })
    await allGone()
    await eventually(() => second.text('job_list')).toContain('bash-1 [bash] killed')
  })

  test('two servers share a folder, and one that is restarted gets its own jobs back', async () => {
    const { restart, touch } = setUp()
    const [first, second] = [await restart(), await restart()]
    await first.call('bash', { command: `${awaitFile('now')}; exit 3`, description: 'theirs', persist: true })
    await second.call('bash', { command: held, description: 'ours', persist: true })
    expect(await first.text('job_list')).toMatch(/^bash-1 \[bash\] running — theirs \(started.*$/)
    expect(await second.text('job_list')).toMatch(/^bash-2 \[bash\] running — ours \(started.*$/)
    await stop(first)
    const again = await restart()
    const [list, inherited] = await again.texts('job_list')
    expect(inherited).toMatch(/^You have inherited .*\nbash-1 \[bash\] running — theirs$/)
    expect(list).toMatch(/^bash-1 \[bash\] running — theirs \(started.*$/)
    touch('now')
    expect(await again.text('job_wait', { job_id: 'bash-1' })).toContain('exit code: 3')
    expect(await second.text('job_list')).toMatch(/^bash-2 \[bash\] running — ours \(started.*$/)
    expect(first.written.stderr + second.written.stderr).toBe('')
  })

  test('a server whose folder is deleted refuses persist, serves on, and leaves the next one alone', async () => {
    const { restart, state, touch } = setUp()
    const first = await restart()
    await first.call('bash', { command: `${awaitFile('now')}; echo ours`, run_in_background: true })
    rmSync(state, { recursive: true })
    expect(await first.call('bash', { command: 'true', persist: true })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining(`cannot persist: the state folder ${state} was deleted`) }],
    })
    await first.call('bash', { command: 'echo plain', run_in_background: true })
    await eventually(() => first.text('job_output', { job_id: 'bash-2', offset: 0 })).toMatch(
      /^plain\n.*completed/,
    )
    expect(existsSync(state)).toBe(false)

    // Each server's bash-1 has the same place in the folder.
    const second = await restart()
    await second.call('bash', { command: held, persist: true })
    touch('now')
    await eventually(() => first.text('job_output', { job_id: 'bash-1', offset: 0 })).toMatch(
      /^ours\n.*completed/,
    )
    await stop(first)
    await stop(second, 'SIGKILL')
    touch('go')
    const third = await restart()
    await eventually(() => third.text('job_output', { job_id: 'bash-1', offset: 0 })).toBe(
      'hello\nbye\n[status: completed, exit code: 3]',
    )
  })

  test('a corrupt folder gets one line, and is left as it is', async () => {
    const { state } = setUp()
    mkdirSync(state)
    writeFileSync(join(state, 'jobs.db'), 'not a database')
    const { exitCode, stdout, stderr } = await cli(['mcp', '--state', state], { input: '' })
    expect([exitCode, stdout]).toEqual([1, ''])
    expect(stderr).toMatch(/^xstate-jobs: cannot use the state folder .*jobs\.db is corrupt.*$/)
    expect(readFileSync(join(state, 'jobs.db'), 'utf8')).toBe('not a database')
  })

  test('~ is the home folder, for no shell stands between a client and the server', async () => {
    const { state } = setUp()
    await stop(await serve({ flags: ['--state', '~/state'], env: { HOME: dirname(state) } }))
    expect(existsSync(join(state, 'jobs.db'))).toBe(true)
  })
})

test('without --state, persist is refused with the remedy', async () => {
  const { call } = await serve()
  expect(await call('bash', { command: 'true', persist: true })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('--state DIR') }],
  })
})
