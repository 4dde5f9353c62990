import { once } from 'node:events'
import { connect } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { assign, createActor, createMachine } from 'xstate'
import { fromJob } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush } from '../../../support/core.js'
import { eventually, runHost } from '../../../support/processes.js'
import { collect, memoryInUse, open, watched } from './support.js'
import { address } from './viewer.js'

const mebibyte = 1024 * 1024

async function runMany({ jobs, owner }, count, label = () => 'quick') {
  for (let index = 0; index < count; index++) {
    const work = createFakeJob({ owner, label: label(index) })
    const id = jobs.start(work)
    await work.settle()
    jobs.acknowledge(id, owner)
  }
}

/** Asks for the jobs, and reads no more than the start of the answer. */
async function stall(url, times = 1) {
  const { hostname, host, port, pathname } = new URL(url)
  const socket = connect(Number(port), hostname).on('error', () => {})
  onTestFinished(() => void socket.destroy())
  socket.write(`GET ${pathname}jobs HTTP/1.1\r\nHost: ${host}\r\n\r\n`.repeat(times))
  await once(socket, 'readable')
}

test('with no viewer, memory stops growing, and the newest 2,000 endings are kept beside the live jobs', async () => {
  const host = await watched()
  host.jobs.start(createFakeJob({ label: 'long-lived' }))
  const { version } = await host.viewer.get('jobs')
  await runMany(host, 4000)
  const before = await collect()
  await runMany(host, 12_000)
  expect((await collect()) - before).toBeLessThan(2 * mebibyte)

  const { jobs, keys } = await host.viewer.get(`jobs?since=${version}`)
  expect([jobs.length, jobs.at(-1).id, keys.length]).toEqual([2000, 'bash-16001', 2001])
  expect((await host.viewer.list())[0].label).toBe('long-lived')
})

test('only the start of a huge label is kept', async () => {
  const host = await watched({ maxFinishedJobsPerOwner: 1 })
  const before = await collect()
  await runMany(host, 100, (index) => Buffer.alloc(mebibyte / 2, String(index)).toString())
  expect((await collect()) - before).toBeLessThan(5 * mebibyte)
  expect((await host.viewer.list())[0].label).toHaveLength(2000)
})

test('a job that is stopped again and again keeps its first steps and its last', async () => {
  const { jobs, owner, viewer } = await watched()
  const work = createFakeJob({ owner, ignoresCancel: true })
  const id = jobs.start(work)
  for (let count = 0; count < 500; count++) jobs.kill(id, owner)
  await work.settle({ status: 'killed' })
  const [{ steps }] = await viewer.list()
  expect([steps.length, steps[0].state, steps.at(-1).state]).toEqual([
    101,
    { running: 'background' },
    'killed',
  ])
})

test('the history does not keep a machine that has ended, nor its context', async () => {
  const { inspect, viewer } = await open()
  const held = await (async () => {
    const work = createFakeJob({ streams: false })
    const machine = createMachine({
      entry: assign({ large: () => ({}) }),
      invoke: { src: fromJob(() => work) },
    })
    const actor = createActor(machine, { inspect }).start()
    await work.settle({ status: 'completed', output: 'done\n' })
    actor.stop()
    return new WeakRef(actor.getSnapshot().context.large)
  })()
  await flush()
  await collect()
  expect(held.deref()).toBeUndefined()
  expect((await viewer.output((await viewer.list())[0].key)).text).toBe('done\n')
})

test('a viewer that asks and never reads holds one answer, and delays no job and no other viewer', async () => {
  const host = await watched()
  await runMany(host, 500, () => 'x'.repeat(2000))
  const before = await memoryInUse()
  await stall(host.url, 100)
  expect((await memoryInUse()) - before).toBeLessThan(10 * mebibyte)
  await runMany(host, 1)
  expect(await host.viewer.list()).toHaveLength(501)
})

test.each([
  ['no viewer', () => {}],
  ['a viewer that has stopped reading a large answer', stall],
])('a program with %s ends by itself', async (_, view) => {
  const { child, ended } = runHost(`
    import { createJobRegistry } from 'xstate-jobs'
    import { startInspector } from 'xstate-jobs/inspector'
    const { inspect } = await startInspector()
    const jobs = createJobRegistry({ inspect, maxConcurrentJobsPerOwner: 3000 })
    jobs.attachController('test')
    const run = () => ({ done: new Promise(() => {}), cancel() {} })
    for (let count = 0; count < 3000; count++) jobs.start({ kind: 'idle', label: '€'.repeat(2000), run })
    process.stdin.resume()`)
  const [line] = await once(child.stderr, 'data')
  await view(address.exec(String(line))[0])
  child.stdin.end()
  await eventually(() => child.exitCode).toBe(0)
  expect((await ended).output).toMatch(new RegExp(`^xstate-jobs: inspector at ${address.source}\n$`))
})
