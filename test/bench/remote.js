// Run with `npm run bench:remote`. It starts a server of its own, and a worker process for each contender.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Queue, QueueEvents } from 'bullmq'
import { Redis } from 'ioredis'
import { createJobRegistry } from 'xstate-jobs'
import { connectRemote } from 'xstate-jobs/remote'
import { launchServer } from '../real/support/redis-server.js'
import { alternate, elapsedMs, printHeader, printRow } from './measure.js'

const directory = mkdtempSync(join(tmpdir(), 'xstate-jobs-bench-'))
const { url, kill } = await launchServer(directory)
const workers = [
  ['../../dist/adapters/hosts/cli/bin.js', 'worker', '--redis', url],
  ['./bare-worker.js', url],
].map(([path, ...words]) =>
  spawn(process.execPath, [fileURLToPath(new URL(path, import.meta.url)), ...words]),
)
await Promise.all(workers.map((worker) => once(worker.stderr, 'data')))

const remote = connectRemote({ url })
const jobs = createJobRegistry({ maxFinishedJobsPerOwner: 1 })
jobs.attachController('bench')
const start = (command) => jobs.start(remote.shellJob({ command }))
const ready = (id) => jobs.watch(id, 10_000, undefined, { pattern: 'ready' })
async function settled(id, expected) {
  const { status, detail } = await jobs.wait(id, 10_000)
  if (status !== expected) throw new Error(`a job was ${status}: ${detail}`)
}

const connection = new Redis(url, { maxRetriesPerRequest: null })
const queue = new Queue('bare', { connection })
const events = new QueueEvents('bare', { connection })
await events.waitUntilReady()
const add = (how, command) => queue.add(how, { command }, { removeOnComplete: true })
const endless = 'sleep 300 & echo ready; wait'

async function compare(name, rounds, { baseline, ours }) {
  const medians = await alternate(rounds, {
    raw: () => baseline('raw'),
    swept: () => baseline('swept'),
    ours,
  })
  const beside = (what, ms) => `${what} ${ms.toFixed(1)} ms; ${(medians.ours / ms).toFixed(2)}×`
  printRow(name, `${medians.ours.toFixed(1)} ms`)
  printRow('', beside('BullMQ with a raw spawn', medians.raw), '2×', medians.ours <= 2 * medians.raw)
  printRow('', beside('BullMQ with shellJob', medians.swept), '2×', medians.ours <= 2 * medians.swept)
}

try {
  printHeader('Remote jobs')
  await compare('dispatch: start to settled, for true', 100, {
    baseline: (how) => elapsedMs(() => Promise.all([once(events, 'completed'), add(how, 'true')])),
    ours: () => elapsedMs(() => settled(start('true'), 'completed')),
  })
  await compare('dispatch: start to first output', 100, {
    async baseline(how) {
      const completed = once(events, 'completed')
      const tookMs = await elapsedMs(() => Promise.all([once(events, 'progress'), add(how, 'echo ready')]))
      return completed.then(() => tookMs)
    },
    async ours() {
      let id
      const tookMs = await elapsedMs(() => ready((id = start('echo ready'))))
      return settled(id, 'completed').then(() => tookMs)
    },
  })
  await compare('cancel to settled', 100, {
    async baseline(how) {
      const [, { id }] = await Promise.all([once(events, 'progress'), add(how, endless)])
      return elapsedMs(() => Promise.all([once(events, 'completed'), connection.publish('cancel', id)]))
    },
    async ours() {
      const id = start(endless)
      await ready(id)
      return elapsedMs(() => jobs.kill(id) && settled(id, 'killed'))
    },
  })
} finally {
  await jobs.dispose()
  await Promise.all([remote.close(), queue.close(), events.close()])
  connection.disconnect()
  for (const worker of workers) if (worker.kill()) await once(worker, 'exit')
  await kill()
  rmSync(directory, { recursive: true })
}
