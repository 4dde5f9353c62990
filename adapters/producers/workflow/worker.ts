// The entry of the worker thread. It runs one script, and reports how that ended.
import { createContext } from 'node:vm'
import { parentPort, workerData } from 'node:worker_threads'
import { plainJson } from './plain-json.js'
import type { FromWorker, ToWorker, WorkerData } from './protocol.js'
import { createScriptApi } from './script-api.js'
import { compile, explain, programOf } from './source.js'

const longestBacklog = 256
const largestResult = 16 * 1024 * 1024

const port = parentPort!
const { body, args, maxAgents, maxConcurrentAgents, backlog, turns } = workerData as WorkerData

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
const { globals, receive } = createScriptApi({
  post,
  realm,
  maxAgents,
  maxConcurrentAgents,
  keepAlive: (keep) => (keep ? port.ref() : port.unref()),
})
const countTurn = (): void => void Atomics.add(turns, 0, 1)
setInterval(countTurn, 50).unref()
port
  .on('message', countTurn)
  .on('message', (message: ToWorker) => receive(message))
  .unref()

const scope = { args: realm.JSON.parse(args) as unknown, ...globals }

function resultOf(value: unknown): FromWorker {
  if (value === undefined) {
    const remedy = 'end it with return, as in "return await main()", or "return null" if there is no result'
    return { type: 'fatal', message: `the script returned nothing; ${remedy}` }
  }
  try {
    const json = plainJson(value)
    if (json.length <= largestResult) return { type: 'returned', json }
    return { type: 'fatal', message: 'the script returned more than 16 MiB of JSON' }
  } catch (error) {
    return { type: 'fatal', message: `the script must return plain JSON, but ${explain(error)}` }
  }
}

function failureOf(error: unknown): FromWorker {
  const isUnknownName = (Object(error) as Partial<Error>).name === 'ReferenceError'
  const advice = isUnknownName ? `; a script is given only ${Object.keys(scope).join(', ')}` : ''
  return { type: 'fatal', message: `the script threw: ${explain(error)}${advice}` }
}

process.on('unhandledRejection', (error) => post(failureOf(error)))
countTurn()
const running = compile(programOf(body)).runInContext(Object.assign(context, scope)) as Promise<unknown>
void running.then(resultOf, failureOf).then(post)
