import { PassThrough } from 'node:stream'
import { setImmediate as turn } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { serveMcp } from 'xstate-jobs/mcp'
import { connect } from './support.js'

test("the model reaches a program's own jobs, and one of several calls gets their endings as one batch", async () => {
  const { start, texts } = await session()
  const [first, second] = [start(), start()]
  expect(await texts('job_list')).toEqual([expect.stringMatching(/^task-1 .*\ntask-2 /)])
  await first.finish()
  await second.finish()
  const results = await Promise.all([texts('job_list'), texts('job_list'), texts('job_list')])
  expect(results.flatMap((result) => result.slice(1))).toEqual([
    expect.stringMatching(/^background job task-1 [^]*\nbackground job task-2 /),
  ])
})

test('a notice that is pending as a call is cancelled comes with the next result', async () => {
  const { start, call, texts } = await session()
  const [awaited, other] = [start(), start()]
  const cancel = new AbortController()
  const waiting = call('job_wait', { job_ids: [awaited.id] }, cancel.signal)
  await texts('job_list')
  await other.finish()
  cancel.abort('changed my mind')
  await expect(waiting).rejects.toThrow('changed my mind')
  await turn()
  expect((await texts('job_list'))[1]).toMatch(/^background job task-2 /)
})

test('a call of a tool that does not exist uses up no notice', async () => {
  const { start, call, texts } = await session()
  await start().finish()
  await expect(call('job_status', {})).rejects.toThrow('job_status')
  expect((await texts('job_list'))[1]).toMatch(/^background job task-1 /)
})

test.for(['close()', 'the end of stdin'])(
  '%s disposes of the registry that was given, and awaits its jobs',
  async (how) => {
    const jobs = createJobRegistry()
    const { start, stdin, close, closed } = await session({ jobs })
    const job = start()
    let over = false
    const ending = (how === 'close()' ? close() : (stdin.end(), closed)).then(() => (over = true))
    await expect.poll(() => job.cancelled).toBe(true)
    await turn()
    expect(over).toBe(false)
    await job.finish()
    await ending
    expect(() => jobs.createOwner('late')).toThrow(expect.objectContaining({ code: 'closed' }))
  },
)

test('a wrong limit is refused before anything is read', () => {
  const stdin = new PassThrough()
  expect(() => serveMcp({ stdin, stdout: new PassThrough(), maxWaitMs: 0 })).toThrow('invalid maxWaitMs')
  expect(stdin.listenerCount('data')).toBe(0)
})

async function session(options = {}) {
  const [stdin, stdout] = [new PassThrough(), new PassThrough()]
  const served = serveMcp({ ...options, stdin, stdout })
  const started = []
  onTestFinished(async () => {
    for (const job of started) await job.finish()
    await served.close()
  })

  function start() {
    const job = { cancelled: false }
    const done = new Promise((resolve) => (job.finish = () => (resolve({ status: 'completed' }), turn())))
    const run = () => ({ done, cancel: () => void (job.cancelled = true) })
    job.id = served.jobs.start({ kind: 'task', label: 'work', owner: served.owner, run })
    started.push(job)
    return job
  }
  return { ...served, ...(await connect(stdout, stdin)), stdin, start }
}
