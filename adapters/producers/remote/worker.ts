import { setMaxListeners } from 'node:events'
import { resolve } from 'node:path'
import { checkLimits, checkList } from '../../checks.js'
import { messageOf } from '../../text.js'
import { within } from '../../within.js'
import { checkDirectory } from '../shell/options.js'
import { serveJob, type Workplace } from './serve-job.js'
import { bullmq, farewellMs, ignore, Server } from './server.js'
import { defaultLostAfterMs, settingsFrom, type ServerOptions } from './settings.js'

export interface WorkerOptions extends ServerOptions {
  /** The most commands at a time. Default: 10. */
  concurrency?: number | undefined
  /** Where commands run. Default: this process's working directory. */
  cwd?: string | undefined
  /** The worker's variables that commands get although their names look like credentials. */
  passEnv?: readonly string[] | undefined
  /** Default: `console.warn`. */
  onWarning?: ((message: string) => void) | undefined
}

export interface RemoteWorker extends AsyncDisposable {
  /** Takes no more jobs, and resolves once those that it has have ended and been reported. */
  drain(this: void): Promise<void>
  /** Drains, but stops the jobs that it has. They fail. */
  stop(this: void): Promise<void>
}

const presenceMs = 250
/** An entry whose worker died goes round again, in case that was before the claim. After it, nothing runs. */
const recovery = { maxStalledCount: 100, lockDuration: 10_000, stalledInterval: 5000, runRetryDelay: 500 }
/** Also for an entry that has expired, and lost its own options. */
const tidy = { removeOnComplete: { count: 0 }, removeOnFail: { count: 0 } }

/** Resolves once it takes jobs, and rejects if the server refuses it or is out of reach for 15 s. */
export async function startWorker(options: WorkerOptions): Promise<RemoteWorker> {
  const {
    concurrency = 10,
    passEnv = [],
    onWarning = (message) => console.warn(`xstate-jobs: ${message}`),
  } = options
  checkLimits({ concurrency })
  checkList('passEnv', passEnv)
  const cwd = resolve(options.cwd ?? '.')
  checkDirectory(cwd)
  const server = new Server(settingsFrom(options), 'workers')
  try {
    await server.ask(defaultLostAfterMs, () => server.sayPresent())
  } catch (error) {
    server.disconnect()
    throw error
  }

  const stopping = new AbortController()
  setMaxListeners(0, stopping.signal)
  const workplace: Workplace = { server, cwd, passEnv, stopping: stopping.signal }
  const serving = new Set<Promise<void>>()
  const serve = ({ id }: { id?: string }): Promise<void> => {
    const served = serveJob(workplace, id!)
    const watched = served
      .catch((error: unknown) => onWarning(`a job was given up: ${messageOf(error)}`))
      .finally(() => serving.delete(watched))
    serving.add(watched)
    return served
  }
  const worker = new bullmq.Worker(server.queue, serve, {
    ...server.queueOptions,
    ...recovery,
    ...tidy,
    concurrency,
  })
  let complaint: string | undefined
  worker.on('error', (error) => {
    // What the server says, such as a refusal under its ACL. A lost connection is told of below.
    if (error.name !== 'ReplyError' || error.message === complaint) return
    complaint = error.message
    onWarning(`the server at ${server.address} answered: ${server.explain(error)}`)
  })
  try {
    // BullMQ can close gracefully only a worker that has once been connected.
    await server.ask(defaultLostAfterMs, () => worker.waitUntilReady())
  } catch (error) {
    await worker.close(true)
    server.disconnect()
    throw error
  }

  let connected = true
  const presence = setInterval(() => {
    const wasConnected = connected
    connected = server.isConnected
    if (connected) server.sayPresent().catch(ignore)
    if (connected !== wasConnected)
      onWarning(`${connected ? 'reached' : 'lost'} the server at ${server.address}`)
  }, presenceMs)

  const leave = async (): Promise<void> => {
    clearInterval(presence)
    // BullMQ waits without end for a server that is down.
    const closed = worker.close().catch(ignore)
    do {
      await Promise.all(serving)
      if (server.isConnected) await within(farewellMs, closed)
    } while (serving.size > 0)
    server.disconnect()
  }
  let leaving: Promise<void> | undefined
  const drain = () => (leaving ??= leave())
  const stop = (): Promise<void> => {
    server.hurry()
    stopping.abort()
    return drain()
  }
  return { drain, stop, [Symbol.asyncDispose]: drain }
}
