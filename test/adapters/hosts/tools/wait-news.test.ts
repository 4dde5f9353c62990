import { expect, test } from 'vitest'
import { eventually, hasProc, quote } from '../../../support/processes.js'
import { freePort } from '../../../support/free-port.js'
import { listen } from '../../producers/shell/ports-support.js'
import { gate, setUpTools } from './support.js'

const waits = [
  ['job_wait', {}],
  ['job_wait', { pattern: 'ready' }],
  ['job_output', { wait: true }],
] as const

test.for(waits)("%s %j returns with another job's failure, which is told once", async ([tool, more]) => {
  const wakes = []
  const { start, say, open, notices } = setUpTools({ wake: (batch) => wakes.push(batch) })
  const job_id = await start('sleep 60')
  await start(`${gate}; echo broke $((1)); exit 3`)
  const waiting = say(tool, { job_id, ...more })
  open()
  const answer = await waiting
  expect(answer).toContain('has not happened yet')
  expect(answer).toMatch(/background job bash-2 .*exit code: 3[^]*broke 1/)
  expect(await say(tool, { job_id, ...more, timeout_ms: 200 })).not.toContain('bash-2')
  expect([notices.take(), wakes]).toEqual([undefined, []])
})

test.for(waits)(
  "%s %j returns with another job's matching line, which is told once",
  async ([tool, more]) => {
    const { start, say, notices } = setUpTools()
    const job_id = await start('sleep 60')
    await start('echo ERROR $((1)); sleep 60', { notify_on: 'ERROR' })
    const answer = await say(tool, { job_id, ...more })
    expect(answer).toContain('has not happened yet')
    expect(answer).toContain('```\nERROR 1\n```')
    expect(notices.take()).toBeUndefined()
  },
)

test('a success, or a job that the model killed, does not end a wait for another', async () => {
  const { start, call, notices } = setUpTools()
  const job_id = await start('sleep 60')
  const waiting = call('job_wait', { job_id, timeout_ms: 600 })
  await start('true')
  await call('job_kill', { job_id: await start('sleep 60') })
  expect((await waiting).result).toBe('timed-out')
  await eventually(() => notices.take()?.jobs[0].id).toBe('bash-2')
})

test('what was awaited comes before news, which stays owed', async () => {
  const { finish, call, notices } = setUpTools()
  await finish('exit 1')
  expect((await call('job_wait', { job_id: await finish('true') })).result).toBe('finished')
  expect(notices.take().jobs).toMatchObject([{ id: 'bash-1' }])
})

test('a wait does not repeat the failure that a wake is still delivering', async () => {
  const answers = []
  const wake = async () => answers.push(await call('job_wait', { job_id: 'bash-1', timeout_ms: 300 }))
  const { start, call } = setUpTools({ wake })
  await start('sleep 60')
  await start('exit 1')
  await eventually(() => answers).toMatchObject([{ result: 'timed-out' }])
})

test.runIf(hasProc)('a wait for a port needs no ids, and says which job opened it', async () => {
  const { start, say, open } = setUpTools()
  const port = await freePort()
  await start('sleep 60')
  await start(gate)
  const waiting = say('job_wait', { port })
  open()
  await start(
    `exec ${quote(process.execPath)} -e "net.createServer((s) => s.destroy()).listen(${port}, '127.0.0.1')"`,
  )
  expect(await waiting).toMatch(/^listening on port \d+\n\(it was opened by .* of job bash-3\)/)
})

test.runIf(hasProc)(
  "with no ids, a stranger's port does not count, and the wait ends with the last job",
  async () => {
    const { start, say, open } = setUpTools()
    const { port } = await listen()
    await start(gate)
    const waiting = say('job_wait', { port })
    open()
    expect(await waiting).toMatch(/^finished before port [^]*not part of your jobs/)
  },
)

test('a wait with no ids is refused without a port, or without a live job', async () => {
  const { say } = setUpTools()
  await expect(say('job_wait', {})).rejects.toThrow('invalid job_ids')
  await expect(say('job_wait', { port: await freePort() })).rejects.toThrow('none of your jobs is running')
})
