import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { eventually, hasProc, isAlive, processesIn } from '../../../support/processes.js'
import { cli } from '../cli/cli.js'
import { revisions, serve } from './support.js'

const endings = {
  'closing stdin': (child) => child.stdin.end(),
  SIGTERM: (child) => child.kill('SIGTERM'),
  SIGINT: (child) => child.kill('SIGINT'),
  SIGHUP: (child) => child.kill('SIGHUP'),
}

describe.for(revisions.slice(0, 2))('with a client of revision %s', (revision) => {
  test.for(Object.keys(endings))(
    '%s stops jobs and foreground commands before the server exits',
    async (how) => {
      const { child, exited, pids, written } = await busyServer({ revision, flags: ['--grace-ms', '200'] })
      endings[how](child)
      expect(await exited).toEqual({ exitCode: 0, signal: null })
      expect(pids.filter(isAlive)).toEqual([])
      expect(written.stderr).toBe('')
    },
  )
})

test('SIGKILL half a second after SIGINT leaves no process', async () => {
  const { child, exited, pids, directory } = await busyServer()
  child.kill('SIGINT')
  await sleep(100)
  child.kill('SIGTERM')
  await sleep(400)
  child.kill('SIGKILL')
  expect(await exited).toEqual({ exitCode: null, signal: 'SIGKILL' })
  await eventually(() => [...pids.filter(isAlive), ...processesIn(directory)]).toEqual([])
})

test('a client that stops reading ends the server at its next answer', async () => {
  const { child, exited, pids } = await busyServer({ revision: '2025-11-25', flags: ['--grace-ms', '200'] })
  child.stdout.destroy()
  child.stdin.write('{"jsonrpc":"2.0","id":"last","method":"ping"}\n')
  expect(await exited).toEqual({ exitCode: 0, signal: null })
  expect(pids.filter(isAlive)).toEqual([])
})

test('a server whose client never speaks exits in silence', async () => {
  expect(await cli(['mcp'], { input: '', extendEnv: false, env: { PATH: process.env.PATH } })).toMatchObject({
    exitCode: 0,
    stdout: '',
    stderr: '',
  })
})

/** A job, a wait and a foreground command are in progress. Each command ignores SIGTERM, and has a child that does. */
async function busyServer(options?) {
  const server = await serve(options)
  const command = `trap '' TERM; ${hasProc ? 'setsid' : ''} sleep 600 & echo $$ $! >> pids; wait`
  await server.call('bash', { command, run_in_background: true })
  void Promise.allSettled([
    server.call('bash', { command }),
    server.call('job_wait', { job_ids: ['bash-1'] }),
  ])
  const listed = await server.text('bash', {
    command: 'touch pids; until [ $(wc -l < pids) = 2 ]; do sleep 0.02; done; echo $(cat pids)',
  })
  const pids = listed.split('\n')[0].split(' ').map(Number)
  expect(pids.map(isAlive)).toEqual([true, true, true, true])
  return { ...server, pids }
}
