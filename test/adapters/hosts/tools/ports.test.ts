import { once } from 'node:events'
import { expect, test } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { hasProc, quote } from '../../../support/processes.js'
import { freePort } from '../../../support/free-port.js'
import { listen, startForwarder } from '../../producers/shell/ports-support.js'
import { gate, setUpTools } from './support.js'

/** A server that keeps its port for a while after it is asked to stop. */
const serve = (port, stopMs = 0) =>
  `exec ${quote(process.execPath)} -e "net.createServer((socket) => socket.destroy()).listen(${port}, '127.0.0.1');
  process.on('SIGTERM', () => setTimeout(process.exit, ${stopMs}))"`

test.runIf(hasProc)('a port wait returns once the job has opened the port', async () => {
  const { say, start, open } = setUpTools()
  const port = await freePort()
  const job_ids = [await start(`${gate}; ${serve(port)}`)]
  expect(await say('job_wait', { job_ids, port, timeout_ms: 120 })).toContain(
    `timed out after 120 ms, before port ${port} accepted a connection;`,
  )
  const waiting = say('job_wait', { job_ids, port })
  open()
  expect(await waiting).toBe(`listening on port ${port}\nbash-1 [status: running]`)
})

test.runIf(hasProc).for(['the tools', 'the host'])(
  'a port that an older process holds is not listening for a job that %s started, and the holder is named',
  async (starter) => {
    const { say, start, open, jobs, owner, cwd } = setUpTools()
    const { server, port } = await listen()
    const command = `${gate}; ${serve(port)}`
    const job_id =
      starter === 'the tools' ? await start(command) : jobs.start(shellJob({ command, owner, cwd }))
    const waiting = say('job_wait', { job_id, port })
    await once(server, 'connection')
    open()
    const answer = await waiting
    expect(answer).toMatch(/^finished before port \d+ was opened for it: bash-1;/)
    expect(answer).toContain(`(pid ${process.pid}), which is not part of bash-1)`)
    expect(answer).toContain('EADDRINUSE')
  },
)

test.runIf(hasProc)('a port that another job holds is not listening for this one', async () => {
  const { say, start } = setUpTools()
  const port = await freePort()
  const [idle, holder] = [await start(gate), await start(serve(port))]
  await say('job_wait', { job_id: holder, port })
  expect(await say('job_wait', { job_id: idle, port, timeout_ms: 50 })).toMatch(
    /^timed out.*\n\(port \d+ is held by .* of job bash-2, which is not part of bash-1\)/,
  )
})

test.runIf(hasProc)("a port that a container's forwarder opens after the job's start counts", async () => {
  const { say, start } = setUpTools()
  const port = await freePort()
  const job_id = await start(gate)
  const { pid } = await startForwarder(port)
  expect(await say('job_wait', { job_id, port })).toContain(
    `listening on port ${port}\n(it was opened by docker-proxy (pid ${pid}), outside the job)`,
  )
})

test.runIf(hasProc)("a port that a stranger opens after the job's start does not count", async () => {
  const { say, start } = setUpTools()
  const job_id = await start(gate)
  const { port } = await listen()
  expect(await say('job_wait', { job_id, port, timeout_ms: 50 })).toMatch(
    /^timed out.*\n.*not part of bash-1/,
  )
})

test.for(['any', 'all'])(
  'a dead job is the answer even if something else holds the port (%s)',
  async (mode) => {
    const { say, start, finish } = setUpTools()
    const job_ids = [await start(gate), await finish('exit 1')]
    const { port } = await listen()
    expect(await say('job_wait', { job_ids, mode, port })).toMatch(/^finished before port \d+ .*: bash-2;/)
  },
)

test('job_kill answers once a slow server has gone, so the next can have its port', async () => {
  const { say, start } = setUpTools()
  const port = await freePort()
  const job_id = await start(serve(port, 500))
  await say('job_wait', { job_id, port })
  expect(await say('job_kill', { job_id, reason: 'restart' })).toBe(
    'requested cancellation of job bash-1 [status: killed, restart]',
  )
  await listen(port)
})

test('job_kill says so if the job outlasts the bound on waits', async () => {
  const { say, start, pid } = setUpTools({ maxWaitMs: 20, graceMs: 20_000 })
  const job_id = await start(`trap '' TERM; echo $$ > pid; ${gate}`)
  const leader = await pid()
  expect(await say('job_kill', { job_id })).toMatch(
    /^requested cancellation.*stopping\]\n\(it has not gone yet/,
  )
  process.kill(leader, 'SIGKILL')
})
