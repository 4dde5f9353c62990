import { once } from 'node:events'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { keeperHasProcess } from '../../../../adapters/process/kept-process.js'
import { listenersOn } from '../../../../adapters/process/listeners.js'
import { cwdOf, librarySeesProc } from '../../../support/processes.js'
import { keepersIn, setUpState } from './persistent-support.js'
import { node, setUpShell, sleeper } from './support.js'

async function listen(host) {
  const server = createServer().listen(0, host)
  onTestFinished(() => void server.close())
  await once(server, 'listening')
  return server.address().port
}

test('without /proc, nothing is claimed about a port', () => {
  expect(listenersOn(1, '/no/such/dir')).toBeUndefined()
})

describe.runIf(librarySeesProc)('the holder of a port', () => {
  test.each([
    ['127.0.0.1', [process.pid]],
    [undefined, [process.pid]],
    ['127.0.0.2', []],
  ])('on %s is found only if loopback reaches it', async (host, pids) => {
    expect(listenersOn(await listen(host)).map(({ pid }) => pid)).toEqual(pids)
  })

  test("is its job's, even as a daemon, and no other job's", async () => {
    const { jobs, start, startReady, printed } = setUpShell()
    const server = node(`import net from 'node:net'
      const server = net.createServer().listen(0, '127.0.0.1', () => console.log(server.address().port))`)
    const [id, other] = [start(`(setsid ${server} &); sleep 300`), await startReady(sleeper)]
    const listeners = listenersOn(Number(await printed(id, '^\\d+$')))
    expect(listeners).toEqual([
      { pid: expect.any(Number), name: expect.any(String), socket: expect.any(String) },
    ])
    const [{ pid }] = listeners
    expect([jobs.hasProcess(id, pid), jobs.hasProcess(other, pid), jobs.hasProcess(id, process.pid)]).toEqual(
      [true, false, false],
    )
  })

  test("is known as a keeper's by the keeper's pipe", async () => {
    const { state, afterHost, textOf } = setUpState()
    await afterHost(
      `await ready(start("(setsid sh -c 'echo $$ >pid; echo ready; exec sleep 300' &); sleep 300")); die()`,
    )
    const pipe = join(cwdOf(keepersIn(state)[0]), 'pipe')
    const pid = Number(textOf('pid'))
    expect([
      keeperHasProcess(pipe, pid),
      keeperHasProcess(pipe, process.pid),
      keeperHasProcess(`${pipe}-gone`, pid),
    ]).toEqual([true, false, false])
  })
})
