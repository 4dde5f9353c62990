import { Redis } from 'ioredis'
import { expect, onTestFinished, test } from 'vitest'
import { eventually } from '../support/processes.js'
import { held, startSite } from './support/remote.js'

const token = '5b0e1c1e-7d53-4c0f-9d0a-3f6f4f0f8a11'
const recordKey = `xstate-jobs:{default}:shell:job:${token}`

/** Where the tickets, orders and records of the releases differ. */
const releases = {
  '0.1.0': { limits: { lostAfterMs: 60_000 }, fields: {} },
  '0.2.0': {
    limits: { lostAfterMs: 60_000, maxPauseMs: 600_000 },
    fields: { pauseMs: 600_000, hostChannel: 'gone', offered: 1 },
  },
}

/** Queues a job as that release did, and returns the ticket that it stored. */
async function queueAs(release, site, { version = 1, ...moreFields } = {}) {
  const { limits, fields } = releases[release]
  const record = {
    orders: JSON.stringify({ version, command: held, env: {}, maxLogBytes: 4096, ...limits }),
    lostMs: limits.lostAfterMs,
    timeoutMs: '',
    queuedAt: Date.now(),
    hostSeen: Date.now(),
    serverRun: /run_id:(\w+)/.exec(await site.call('INFO', 'server'))[1],
    ...fields,
    ...moreFields,
  }
  await site.call('HSET', recordKey, ...Object.entries(record).flat())
  await site.withQueue((queue) => queue.add('shell', {}, { jobId: token }))
  return { producer: 'remote:default', token, maxLogBytes: 4096, ...limits }
}

async function endingOf(site, ticket) {
  const { done, log } = site.host().remote.reattach(ticket)
  onTestFinished(() => log.release())
  return { ...(await done), output: log.text().text }
}

test.for([
  ['0.1.0', 'left'],
  ['0.1.0', 'stored'],
  ['0.2.0', 'left'],
  ['0.2.0', 'stored'],
])('a waiting job of %s that its host %s runs once, and its ticket finds it', async ([release, hold]) => {
  const site = await startSite()
  const ticket = await queueAs(release, site, { hold })
  await site.worker()
  await eventually(() => site.read('runs')).toBe('run\n')
  site.touch('go')
  expect(await endingOf(site, ticket)).toMatchObject({ detail: 'exit code: 3', output: 'one\ntwo\n' })
  expect(site.read('runs')).toBe('run\n')
})

test('a ticket of 0.1.0 gets the output of a command on a worker of 0.1.0, and can stop it', async () => {
  const site = await startSite()
  const ticket = await queueAs('0.1.0', site, { hold: 'left', worker: 'old', workerSeen: Date.now() })
  await site.call('ZADD', recordKey.replace(':job:', ':output:'), 4, '4:one\n')
  const job = site.host().remote.reattach(ticket)
  onTestFinished(() => job.log.release())
  await eventually(() => job.log.text().text).toBe('one\n')

  job.cancel('enough')
  await eventually(() => site.call('HGET', recordKey, 'stop')).toBe('enough')
  await site.call('HSET', recordKey, 'outcome', '{"status":"killed"}', 'endedAt', Date.now())
  expect(await job.done).toMatchObject({ status: 'killed' })
})

test('a worker refuses the job of a running host of 0.1.0, and says what to upgrade', async () => {
  const site = await startSite()
  const oldHost = new Redis(site.url)
  onTestFinished(() => oldHost.disconnect())
  await oldHost.subscribe('xstate-jobs:{default}:shell:hosts')
  await queueAs('0.1.0', site)
  await site.expectNoRuns()
  expect(JSON.parse(await site.call('HGET', recordKey, 'outcome'))).toEqual({
    status: 'failed',
    detail: 'could not start: it comes from an older xstate-jobs; upgrade the host',
  })
})

test('a worker refuses orders of a later version, and says what to upgrade', async () => {
  const site = await startSite()
  const ticket = await queueAs('0.2.0', site, { hold: 'left', version: 4 })
  await site.expectNoRuns()
  expect(await endingOf(site, ticket)).toMatchObject({
    status: 'failed',
    detail: 'could not start: it comes from a newer xstate-jobs; upgrade the worker',
  })
})

test('every job has orders of version 3, which a worker of 0.1.0 or 0.2.0 refuses', async () => {
  const site = await startSite()
  site.host().start('true')
  await site.queued(1)
  const [key] = await site.keys('shell:job:*')
  expect(JSON.parse(await site.call('HGET', key, 'orders')).version).toBe(3)
})
