// The baselines of remote.js: the least that runs a command on BullMQ, sends its output and cancels it from afar.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { Worker } from 'bullmq'
import { Redis } from 'ioredis'
import { shellJob } from 'xstate-jobs/shell'

/** Signals the group, and waits only for the pipes to close. */
async function raw(job, _token, signal) {
  const child = spawn('bash', ['--norc', '-c', job.data.command], { detached: true })
  child.stdout.on('data', (chunk) => void job.updateProgress(String(chunk)))
  signal.addEventListener('abort', () => process.kill(-Number(child.pid)))
  const [exitCode] = await once(child, 'close')
  return exitCode
}

/** Does the same work as our worker: it sweeps the whole tree, and waits until none of it is left. */
function swept(job, _token, signal) {
  const hooks = shellJob(job.data).run()
  const { log, done } = hooks
  log.watch(() => log.ended || void job.updateProgress(log.text().text))
  signal.addEventListener('abort', () => hooks.cancel())
  return done
}

const run = (job, token, signal) => ({ raw, swept })[job.name](job, token, signal)
const connection = new Redis(process.argv[2], { maxRetriesPerRequest: null })
const worker = new Worker('bare', run, { connection, concurrency: 10 })
const listener = connection.duplicate().on('message', (_channel, id) => worker.cancelJob(id))
await Promise.all([listener.subscribe('cancel'), worker.waitUntilReady()])
console.error('ready')
