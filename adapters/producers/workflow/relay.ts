// The entry of the script's process. It joins the worker thread to stdin and stdout, and watches its memory and time.
import { Worker } from 'node:worker_threads'
import { decode, encode } from './protocol.js'
import type { FromWorker, ThreadSettings, ToWorker, WorkerData } from './protocol.js'

const runtimeMb = 192

let worker: Worker | undefined
const onInput = (message: ThreadSettings | ToWorker): void => {
  if ('type' in message) worker!.postMessage(message)
  else worker = start(message)
}
process.stdin.on('data', decode(onInput)).on('end', () => process.exit())

function start({ maxMemoryMb, maxBusyMs, ...script }: ThreadSettings): Worker {
  const backlog = new Int32Array(new SharedArrayBuffer(4))
  const turns = new Int32Array(new SharedArrayBuffer(4))
  const busyMs = busyTimeOf(turns)
  const onWritten = (): void => {
    Atomics.sub(backlog, 0, 1)
    Atomics.notify(backlog, 0)
  }
  // Typed arrays live outside the heap, where the thread's own limit does not count them.
  setInterval(() => {
    if (process.memoryUsage.rss() > (2 * maxMemoryMb + runtimeMb) * 2 ** 20) post({ type: 'out-of-memory' })
    if (busyMs() > maxBusyMs)
      post({ type: 'fatal', message: `the script computed for ${maxBusyMs} ms without waiting for an agent` })
  }, 50)
  return new Worker(new URL('worker.js', import.meta.url), {
    workerData: { ...script, backlog, turns } satisfies WorkerData,
    env: {},
    stdout: true,
    resourceLimits: { maxOldGenerationSizeMb: maxMemoryMb },
  })
    .on('message', (message: FromWorker) => post(message, onWritten))
    .on('error', ({ code, message }: NodeJS.ErrnoException) =>
      post(code === 'ERR_WORKER_OUT_OF_MEMORY' ? { type: 'out-of-memory' } : { type: 'fatal', message }),
    )
    .on('exit', () => post({ type: 'fatal', message: 'the script awaits a promise that nothing can settle' }))
}

/** Processor time since the script last yielded. Unlike the clock, it stands still while the machine sleeps or is busy. */
function busyTimeOf(turns: Int32Array): () => number {
  let turn = 0
  let since = process.cpuUsage()
  return () => {
    const latest = Atomics.load(turns, 0)
    if (latest === 0 || latest !== turn) since = process.cpuUsage()
    turn = latest
    const { user, system } = process.cpuUsage(since)
    return (user + system) / 1000
  }
}

function post(message: FromWorker, onWritten?: () => void): void {
  process.stdout.write(encode(message), onWritten)
}
