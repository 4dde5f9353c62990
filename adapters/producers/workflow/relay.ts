// The entry of the script's process. It joins the worker thread to stdin and stdout, and watches its memory.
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

function start({ maxMemoryMb, ...script }: ThreadSettings): Worker {
  const backlog = new Int32Array(new SharedArrayBuffer(4))
  const onWritten = (): void => {
    Atomics.sub(backlog, 0, 1)
    Atomics.notify(backlog, 0)
  }
  // Typed arrays live outside the heap, where the thread's own limit does not count them.
  setInterval(() => {
    if (process.memoryUsage.rss() > (2 * maxMemoryMb + runtimeMb) * 2 ** 20) post({ type: 'out-of-memory' })
  }, 50)
  return new Worker(new URL('worker.js', import.meta.url), {
    workerData: { ...script, backlog } satisfies WorkerData,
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

function post(message: FromWorker, onWritten?: () => void): void {
  process.stdout.write(encode(message), onWritten)
}
