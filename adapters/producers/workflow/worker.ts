// The entry of the worker thread. It runs one script, and reports how that ended.
import { createContext } from 'node:vm'
import { parentPort, workerData } from 'node:worker_threads'
import { plainJson } from './plain-json.js'
import type { FromWorker, ToWorker, WorkerData } from './protocol.js'
import { createScriptApi } from './script-api.js'
import { compile, explain, remedy } from './source.js'

const firstStretchMs = 5000
const longestBacklog = 256
const largestResult = 16 * 1024 * 1024

const port = parentPort!
const { source, args, maxAgents, backlog } = workerData as WorkerData

/** Blocks while the job is behind, so that a loop that only logs cannot fill the host's memory. */
function post(message: FromWorker): void {
  for (let unread; (unread = Atomics.load(backlog, 0)) >= longestBacklog;) Atomics.wait(backlog, 0, unread)
  Atomics.add(backlog, 0, 1)
  port.postMessage(message)
}

const context = createContext()
// Values are made in the script's own realm, or `instanceof Array` would be false there.
const realm = compile('({ JSON, Array })').runInContext(context) as Pick<typeof globalThis, 'JSON' | 'Array'>
// With no call pending, nothing can wake the script again, and the thread exits by itself.
const api = createScriptApi({
  post,
  realm,
  maxAgents,
  keepAlive: (keep) => (keep ? port.ref() : port.unref()),
})
Object.assign(context, api.globals, { args: realm.JSON.parse(args) as unknown })
port.on('message', (message: ToWorker) => api.receive(message)).unref()

function resultOf(value: unknown): FromWorker {
  // Most likely all of the work is in a function that was never called, or never awaited.
  if (typeof value === 'function' || (value === undefined && !api.awaitedAgents())) {
    return { type: 'fatal', message: `the script ended without a result; ${remedy}, that ends with return` }
  }
  if (value === undefined) return { type: 'returned', json: 'null', detail: 'the script returned nothing' }
  try {
    const json = plainJson(value)
    if (json.length <= largestResult) return { type: 'returned', json }
    return { type: 'fatal', message: 'the script returned more than 16 MiB of JSON' }
  } catch (error) {
    return { type: 'fatal', message: `the script must return plain JSON, but ${explain(error)}` }
  }
}

function failureOf(error: unknown): FromWorker {
  const timedOut = (error as NodeJS.ErrnoException | undefined)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT'
  const what = timedOut ? `ran for ${firstStretchMs} ms before its first await` : `threw: ${explain(error)}`
  return { type: 'fatal', message: `the script ${what}` }
}

process.on('unhandledRejection', (error) => post(failureOf(error)))
const running = async (): Promise<unknown> =>
  compile(source).runInContext(context, { timeout: firstStretchMs })
void running().then(resultOf, failureOf).then(post)
