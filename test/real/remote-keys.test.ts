import { Redis } from 'ioredis'
import { expect, onTestFinished, test } from 'vitest'
import { eventually, scratchDirectory } from '../support/processes.js'
import { held, startSite, tree } from './support/remote.js'

const isOurs = (name) => name.startsWith('xstate-jobs:{default}:shell:')

/** Records the keys and channels that each request names, together with those that its script goes on to use. */
async function recordRequests(site) {
  const client = new Redis(site.url)
  const monitor = await client.monitor()
  onTestFinished(() => [client, monitor].forEach((connection) => connection.disconnect()))
  const requests = []
  monitor.on('monitor', (_time, words, source) => {
    if (source !== 'lua') requests.push([])
    requests.at(-1).push(...words.filter((word) => word.startsWith('xstate-jobs:')))
  })
  return async () => {
    await client.echo('xstate-jobs:end')
    await eventually(() => requests.flat()).toContain('xstate-jobs:end')
    return requests
  }
}

test("our script touches none of BullMQ's keys, whether a job completes, is killed or never starts", async () => {
  const site = await startSite()
  const requests = await recordRequests(site)
  const worker = await site.worker({ concurrency: 1 })
  const host = site.host({ state: scratchDirectory() })
  expect((await host.run('echo hi')).status).toBe('completed')
  const [running, waiting] = [await host.running(tree), host.start(tree)]
  await site.queued(1)
  for (const id of [waiting, running]) {
    host.jobs.kill(id, host.owner)
    expect((await host.ended(id)).status).toBe('killed')
  }
  await host.close()
  await worker.drain()

  const names = (await requests()).filter((request) => request.some(isOurs)).flat()
  expect(names).toContainEqual(expect.stringContaining(':shell:output:'))
  expect(new Set(names.filter((name) => !isOurs(name)))).toEqual(new Set())
})

test("a job's keys expire, and go with its entry as soon as its host has the ending", async () => {
  const site = await startSite()
  await site.worker()
  const hosts = [site.host({ lostAfterMs: 15_000 }), site.host({ state: scratchDirectory() })]
  const ids = await Promise.all(hosts.map((host) => host.running(held)))
  const minutesLeft = async () => {
    const seconds = await Promise.all((await site.keys('shell:*')).map((key) => site.call('TTL', key)))
    return seconds.map((left) => Math.ceil(left / 60)).sort((a, b) => a - b)
  }
  await eventually(minutesLeft).toEqual([10, ...Array(4).fill(7 * 24 * 60)])

  site.touch('go')
  await Promise.all(hosts.map((host, index) => host.ended(ids[index])))
  await eventually(minutesLeft).toEqual([10])
  await eventually(() => site.entries()).toBe(0)
})

test('an entry holds no command, and the next worker drops one whose record has expired', async () => {
  const site = await startSite()
  const host = site.host({ state: scratchDirectory() })
  host.start(held)
  await host.close()
  const [record] = await site.keys('shell:job:*')
  expect(await site.call('TTL', record)).toBeGreaterThan(0)
  expect(await site.withQueue((queue) => queue.getWaiting())).toEqual([expect.objectContaining({ data: {} })])

  await site.call('PEXPIRE', record, 0)
  await site.expectNoRuns()
  await eventually(() => site.entries()).toBe(0)
})

test('obliterate() removes what BullMQ keeps of a queue that is no longer used', async () => {
  const site = await startSite()
  await site.expectNoRuns()
  await site.withQueue((queue) => queue.obliterate({ force: true }))
  expect((await site.keys('*')).filter((key) => !isOurs(key))).toEqual([])
})

test('a server that runs out of memory lets a running job finish', async () => {
  const site = await startSite()
  await site.worker()
  const host = site.host()
  const id = await host.running(held)
  await site.call('CONFIG', 'SET', 'maxmemory', 1)
  site.touch('go')
  expect(await host.ended(id)).toMatchObject({ detail: 'exit code: 3', output: 'one\ntwo\n' })
})
