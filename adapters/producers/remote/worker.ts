import { setMaxListeners } from 'node:events'
import { resolve } from 'node:path'
import { createJobRegistry, type RegistryOptions } from '../../../actors/index.js'
import { passEnvField } from '../../credentials/pass-env.js'
import { callable, environment, limit, passedOn, processText } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { enforceable } from '../../sandbox/enclosure.js'
import { sandboxAt, sandboxField, type Sandbox } from '../../sandbox/options.js'
import { rootedAt } from '../../sandbox/policy.js'
import { messageOf } from '../../text/wording.js'
import { within } from '../../flow/within.js'
import { checkDirectory } from '../shell/directory.js'
import { Presence } from './presence.js'
import { consumeQueue } from './queue.js'
import { serveJob, type WorkerContext } from './serve-job.js'
import { closingMs, ignore, Server } from './server.js'
import { serverFields, settingsFrom, silenceLimitsFrom, type ServerOptions } from './settings.js'

export interface WorkerOptions extends ServerOptions {
  /** The most commands that run at a time. Default: 10. */
  concurrency?: number | undefined
  /** The folder in which commands run. Default: this process's working directory. */
  cwd?: string | undefined
  /** The worker's variables that commands get although their names look like credentials. */
  passEnv?: readonly string[] | undefined
  /** Changes to the environment that commands get. A job's own `env` overrides them. */
  env?: Readonly<Record<string, string | undefined>> | undefined
  /** Confines every command. A job's own sandbox can only narrow it. */
  sandbox?: Sandbox | undefined
  /** An XState inspector for the commands that run here, such as that of `shareJobs`. */
  inspect?: RegistryOptions['inspect']
  /** Gets a message about each fault that the worker survives. Default: `console.warn`. */
  onWarning?: ((message: string) => void) | undefined
}

const schema = schemaOf<WorkerOptions>({
  ...serverFields,
  ...optional({
    concurrency: limit,
    cwd: processText,
    passEnv: passEnvField,
    env: environment,
    sandbox: sandboxField,
    inspect: passedOn,
    onWarning: callable,
  }),
})

/** A worker that is taking jobs. `await using` drains it. */
export interface RemoteWorker extends AsyncDisposable {
  /** Takes no more jobs, and resolves once the running ones have ended. */
  drain(this: void): Promise<void>
  /** Takes no more jobs, stops the running ones, and resolves once they have ended. Those jobs end `failed`. */
  stop(this: void): Promise<void>
}

const startLimits = silenceLimitsFrom({ maxPauseMs: 15_000 })

/**
 * Runs the commands of a queue in this process. It resolves once the worker is taking jobs, and rejects if the
 * server refuses it or is out of reach for 15 s. After that it reconnects for as long as that takes.
 */
export async function startWorker(options: WorkerOptions): Promise<RemoteWorker> {
  schema.check(options)
  const {
    url,
    queue,
    password,
    concurrency = 10,
    passEnv = [],
    onWarning = (message) => console.warn(`xstate-jobs: ${message}`),
  } = options
  const cwd = resolve(options.cwd ?? '.')
  checkDirectory(cwd)
  const sandbox = options.sandbox && rootedAt('.', sandboxAt(cwd, options.sandbox))
  if (sandbox) enforceable(sandbox)
  const server = new Server(settingsFrom({ url, queue, password }), 'worker')
  try {
    await server.retry(startLimits, () => server.announceWorker())
  } catch (error) {
    server.disconnect()
    throw error
  }

  const stopping = new AbortController()
  setMaxListeners(0, stopping.signal)
  const jobs = createJobRegistry({ inspect: options.inspect, onWarning })
  jobs.attachController('worker')
  const context: WorkerContext = {
    server,
    jobs,
    cwd,
    passEnv,
    env: options.env,
    sandbox,
    stopping: stopping.signal,
  }
  const serving = new Set<Promise<unknown>>()
  const worker = consumeQueue(server, concurrency, (token) => {
    const served = serveJob(context, token)
    const watched = served
      .catch((error: unknown) => onWarning(`a job was given up: ${messageOf(error)}`))
      .finally(() => serving.delete(watched))
    serving.add(watched)
    return served
  })
  const presence = new Presence(server, onWarning)
  worker.on('error', presence.onError)
  try {
    // BullMQ can close gracefully only a worker that has once been connected.
    await server.retry(startLimits, () => worker.waitUntilReady())
  } catch (error) {
    await worker.close(true)
    server.disconnect()
    throw error
  }
  presence.start()

  const close = async (): Promise<void> => {
    presence.stop()
    // BullMQ waits without end for a server that is down.
    const closed = worker.close().catch(ignore)
    do {
      await Promise.all(serving)
      if (server.isConnected) await within(closingMs, closed)
    } while (serving.size > 0)
    server.disconnect()
  }
  let closing: Promise<void> | undefined
  const drain = () => (closing ??= close())
  const stop = (): Promise<void> => {
    server.beginClosing()
    stopping.abort()
    return drain()
  }
  return { drain, stop, [Symbol.asyncDispose]: drain }
}
