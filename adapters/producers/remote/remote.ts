import { randomUUID } from 'node:crypto'
import { JobError, type JobHooks, type JobStart, type PersistentProducer } from '../../../actors/index.js'
import { within } from '../../flow/within.js'
import { sandboxAt } from '../../sandbox/options.js'
import type { ShellJobOptions } from '../shell/index.js'
import { declarationOf } from '../shell/shell-job.js'
import { createSpillingLog } from '../shell/spill.js'
import { follow, type Following, type Queueing, type Ticket } from './follow.js'
import { bullmq } from './peers.js'
import type { Orders } from './script.js'
import { farewellMs, ignore, Server } from './server.js'
import { settingsFrom, type RemoteOptions } from './settings.js'

/** `cwd` and `env` are relative to the worker's. `maxLogBytes` caps the server's copy too, and is 4 MiB by default. */
export type RemoteShellJobOptions = Omit<
  ShellJobOptions,
  'stdin' | 'tty' | 'keepDescendants' | 'adoptLeftovers'
>

export interface Remote extends PersistentProducer, AsyncDisposable {
  /** Declares a command that a worker runs. With a store it outlives the host, unless `persist` is false. */
  shellJob(this: void, options: RemoteShellJobOptions): JobStart
  /** Stops the jobs that are still attached, and disconnects. Dispose of the registry first. */
  close(this: void): Promise<void>
}

/** Connects in the background. A job that cannot reach the server fails, and says why. */
export function connectRemote(options: RemoteOptions): Remote {
  const settings = settingsFrom(options)
  const { patience, queue: queueName } = settings
  const { lostAfterMs, maxPauseMs } = patience
  const server = new Server(settings, 'hosts')
  const queue = new bullmq.Queue(server.queue, {
    ...server.queueOptions,
    skipVersionCheck: true,
    // Or a host that sends no job would leave a key, and no step would make it expire.
    skipMetasUpdate: true,
  }).on('error', ignore)
  const name = `remote:${queueName}`
  const attached = new Set<Following>()
  let closing: Promise<void> | undefined

  const attach = (
    ticket: Ticket,
    log: NonNullable<JobHooks['log']>,
    enqueue?: Queueing['enqueue'],
  ): JobHooks => {
    if (closing) throw new JobError('closed', 'the connection to the workers has been closed')
    const job = follow(server, ticket, log, { enqueue, dequeue: () => queue.remove(ticket.token) })
    attached.add(job)
    void job.over.then(() => attached.delete(job))
    return job
  }

  const run = (job: RemoteShellJobOptions): JobHooks => {
    const { command, cwd, graceMs, timeoutMs = '', maxLogBytes = 4 * 1024 ** 2, maxTotalLogBytes } = job
    const env = Object.fromEntries(Object.entries(job.env ?? {}).map(([key, value]) => [key, value ?? null]))
    const sandbox = job.sandbox && sandboxAt(cwd, job.sandbox)
    const orders: Orders = {
      version: sandbox ? 2 : 1,
      sandbox,
      command,
      cwd,
      env,
      graceMs,
      maxLogBytes,
      ...patience,
    }
    const token = randomUUID()
    const ticket = { producer: name, token, maxLogBytes, ...patience }
    const log = createSpillingLog({ maxLogBytes, maxTotalLogBytes })
    const hooks = attach(ticket, log, async (contact, isWanted) => {
      await contact.ask(() =>
        server.step('submit', token, JSON.stringify(orders), lostAfterMs, maxPauseMs, timeoutMs),
      )
      if (timeoutMs) contact.nudgeAfter(timeoutMs)
      if (isWanted()) await contact.ask(() => server.step('offer', token))
    })
    return job.persist === false ? { ...hooks, persistence: undefined } : hooks
  }

  const close = async (): Promise<void> => {
    server.hurry()
    for (const job of attached) job.cancel('the connection was closed')
    await Promise.all([...attached].map((job) => job.ending))
    if (server.isConnected) await within(farewellMs, Promise.all([...attached].map((job) => job.over)))
    // The queue has no connection or timer of its own to close.
    server.disconnect()
  }
  const closeOnce = () => (closing ??= close())

  return {
    name,
    shellJob(job) {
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
      const stopTimeoutMs = declaration.stopTimeoutMs! + lostAfterMs
      return { ...declaration, stopTimeoutMs, run: () => run(job) }
    },
    reattach: (ticket) => attach(ticket as Ticket, createSpillingLog(ticket as Ticket)),
    close: closeOnce,
    [Symbol.asyncDispose]: closeOnce,
  }
}
