import { randomUUID } from 'node:crypto'
import { JobError, type JobHooks, type JobStart, type PersistentProducer } from '../../../actors/index.js'
import { within } from '../../flow/within.js'
import { sandboxAt } from '../../sandbox/options.js'
import type { DeclareShellJob, ProgramJobOptions, ShellJobOptions } from '../shell/options.js'
import { declarationOf } from '../shell/shell-job.js'
import { createSpillingLog } from '../shell/spill.js'
import { followJob, type FollowedJob, type JobToFollow, type Ticket } from './follow-job.js'
import { ordersVersion } from './orders.js'
import { openQueue } from './queue.js'
import { closingMs, Server } from './server.js'
import { settingsFrom, type RemoteOptions } from './settings.js'

type LocalOnly = 'stdin' | 'tty' | 'keepDescendants' | 'adoptLeftovers'

/**
 * The options of `shellJob` that work on a worker. A relative `cwd` starts from the worker's, and `env` changes
 * the worker's environment. `maxLogBytes` also limits the server's copy of the output, and is 4 MiB by default.
 */
export type RemoteShellJobOptions = Omit<ShellJobOptions, LocalOnly>

type JobOptions = RemoteShellJobOptions | Omit<ProgramJobOptions, LocalOnly>

/** A host's connection to a queue. Put it in a store's `producers`, so that its jobs are taken up after a restart. */
export interface Remote extends PersistentProducer, AsyncDisposable {
  /** Describes a command for a worker to run. With a store it outlives the host, unless `persist` is `false`. */
  shellJob: DeclareShellJob<JobOptions>
  /** Stops the jobs that are still attached, and disconnects. Dispose of the registry first. */
  close(this: void): Promise<void>
}

/**
 * Connects a host to a queue of workers. It returns at once and connects in the background. If the server cannot
 * be reached, each job fails and says why.
 */
export function connectRemote(options: RemoteOptions): Remote {
  const settings = settingsFrom(options)
  const { limits } = settings
  const server = new Server(settings, 'host')
  const queue = openQueue(server)
  const name = `remote:${settings.queue}`
  const attached = new Set<FollowedJob>()
  let closing: Promise<void> | undefined

  const attach = (job: JobToFollow): JobHooks => {
    if (closing) throw new JobError('closed', 'the connection to the workers has been closed')
    const followed = followJob(server, queue, job)
    attached.add(followed)
    void followed.cleanedUp.then(() => attached.delete(followed))
    return followed
  }

  const run = (job: JobOptions): JobHooks => {
    const { command, cwd, maskEnv, graceMs, timeoutMs, maxLogBytes = 4 * 1024 ** 2, maxTotalLogBytes } = job
    const { file, args, captureStdout, maxStdoutBytes } = job
    const env = Object.fromEntries(Object.entries(job.env ?? {}).map(([key, value]) => [key, value ?? null]))
    const sandbox = job.sandbox && sandboxAt(cwd, job.sandbox)
    const orders = {
      version: ordersVersion,
      command,
      file,
      args,
      captureStdout,
      maxStdoutBytes,
      cwd,
      env,
      maskEnv,
      sandbox,
      graceMs,
      maxLogBytes,
      ...limits,
    }
    const hooks = attach({
      ticket: { producer: name, token: randomUUID(), maxLogBytes, ...limits },
      log: createSpillingLog({ maxLogBytes, maxTotalLogBytes }),
      submission: { orders, timeoutMs },
    })
    return job.persist === false ? { ...hooks, persistence: undefined } : hooks
  }

  const declare = (job: JobOptions): JobStart => {
    for (const option of ['stdin', 'tty', 'keepDescendants'] as const) {
      if (!(job as ShellJobOptions)[option]) continue
      throw new JobError('unsupported', `a command on a worker cannot have ${option}; leave it out`)
    }
    // The server keeps the deadline. After a pause, the registry's timer would fire before the ending could arrive.
    const { timeoutMs, ...declaration } = declarationOf(job)
    if (timeoutMs !== undefined && !(Number.isFinite(timeoutMs) && timeoutMs > 0)) {
      const expected = 'a positive, finite number of milliseconds'
      throw new JobError('invalid-job', `invalid timeoutMs: expected ${expected}, got ${timeoutMs}`)
    }
    const stopTimeoutMs = declaration.stopTimeoutMs! + limits.lostAfterMs
    return { ...declaration, stopTimeoutMs, run: () => run(job) }
  }

  const close = async (): Promise<void> => {
    server.beginClosing()
    for (const job of attached) job.cancel('the connection was closed')
    await Promise.all([...attached].map((job) => job.ended))
    if (server.isConnected) await within(closingMs, Promise.all([...attached].map((job) => job.cleanedUp)))
    server.disconnect()
  }
  const closeOnce = () => (closing ??= close())

  return {
    name,
    shellJob: declare as Remote['shellJob'],
    reattach: (ticket) => attach({ ticket: ticket as Ticket, log: createSpillingLog(ticket as Ticket) }),
    close: closeOnce,
    [Symbol.asyncDispose]: closeOnce,
  }
}
