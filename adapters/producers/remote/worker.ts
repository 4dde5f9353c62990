import { setMaxListeners } from 'node:events'
import { resolve } from 'node:path'
import type { Job } from 'bullmq'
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
import { bullmq } from './peers.js'
import { notYet } from './script.js'
import { serveJob, type Workplace } from './serve-job.js'
import { farewellMs, ignore, isReply, Server } from './server.js'
import { patienceFrom, serverFields, settingsFrom, type ServerOptions } from './settings.js'

export interface WorkerOptions extends ServerOptions {
  /** The most commands at a time. Default: 10. */
  concurrency?: number | undefined
  /** Where commands run. Default: this process's working directory. */
  cwd?: string | undefined
  /** The worker's variables that commands get although their names look like credentials. */
  passEnv?: readonly string[] | undefined
  /** Changes to the environment that commands get. A job's own `env` overrides them. */
  env?: Readonly<Record<string, string | undefined>> | undefined
  /** Confines every command. A job's own sandbox can only narrow it. */
  sandbox?: Sandbox | undefined
  /** An XState inspector for the commands that run here, such as that of `shareJobs`. */
  inspect?: RegistryOptions['inspect']
  /** Default: `console.warn`. */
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

export interface RemoteWorker extends AsyncDisposable {
  /** Takes no more jobs, and resolves once those that it has have ended and been reported. */
  drain(this: void): Promise<void>
  /** Drains, but stops the jobs that it has. They fail. */
  stop(this: void): Promise<void>
}

const atStart = patienceFrom({ maxPauseMs: 15_000 })
const presenceMs = 250
const offerAgainMs = 500
/** An entry whose worker died goes round again, in case that was before the claim. After it, nothing runs. */
const recovery = { maxStalledCount: 100, lockDuration: 10_000, stalledInterval: 5000, runRetryDelay: 500 }
const tidy = { removeOnComplete: { count: 0 }, removeOnFail: { count: 0 } }

/** Resolves once it takes jobs, and rejects if the server refuses it or is out of reach for 15 s. */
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
  const server = new Server(settingsFrom({ url, queue, password }), 'workers')
  try {
    await server.ask(atStart, () => server.sayPresent())
  } catch (error) {
    server.disconnect()
    throw error
  }

  const stopping = new AbortController()
  setMaxListeners(0, stopping.signal)
  const jobs = createJobRegistry({ inspect: options.inspect, onWarning })
  jobs.attachController('worker')
  const workplace: Workplace = {
    server,
    jobs,
    cwd,
    passEnv,
    env: options.env,
    sandbox,
    stopping: stopping.signal,
  }
  const serving = new Set<Promise<unknown>>()
  const serve = async (entry: Job, lock?: string): Promise<void> => {
    const served = serveJob(workplace, entry.id!)
    const watched = served
      .catch((error: unknown) => onWarning(`a job was given up: ${messageOf(error)}`))
      .finally(() => serving.delete(watched))
    serving.add(watched)
    if ((await served) !== notYet) return
    await entry.moveToDelayed(Date.now() + offerAgainMs, lock)
    throw new bullmq.DelayedError()
  }
  const worker = new bullmq.Worker(server.queue, serve, {
    ...server.queueOptions,
    ...recovery,
    ...tidy,
    concurrency,
  })
  const complaints = new Set<string>()
  /** What the server says, such as a refusal under its ACL. A lost connection is told of below. */
  const complain = (error: Error): void => {
    const kind = error.message.replace(/ script: .*/, '')
    if (!isReply(error) || complaints.has(kind)) return
    complaints.add(kind)
    onWarning(`the server at ${server.address} answered: ${server.explain(error)}`)
  }
  worker.on('error', complain)
  try {
    // BullMQ can close gracefully only a worker that has once been connected.
    await server.ask(atStart, () => worker.waitUntilReady())
  } catch (error) {
    await worker.close(true)
    server.disconnect()
    throw error
  }

  let isLost = false
  const onPresent = (): void => {
    if (!isLost) return
    isLost = false
    complaints.clear()
    onWarning(`reached the server at ${server.address}`)
  }
  const presence = setInterval(() => {
    if (server.isConnected) server.sayPresent().then(onPresent, complain)
    else if (!isLost) {
      isLost = true
      onWarning(`lost the server at ${server.address}`)
    }
  }, presenceMs)

  const leave = async (): Promise<void> => {
    clearInterval(presence)
    server.sayLeaving()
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
