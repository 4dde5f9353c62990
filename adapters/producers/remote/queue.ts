// Everything that is asked of BullMQ, which alone reads and writes its keys.
//
// An entry in the queue holds only a job's token, and only offers the job. BullMQ may deliver an entry more than
// once. The command still runs at most once, because only one worker can claim the job's record.
import type { Job, Worker } from 'bullmq'
import { bullmq } from './peers.js'
import { ignore, type Server } from './server.js'

/** A job that a worker failed to claim is offered again. */
const retries = { attempts: 1000, backoff: { type: 'fixed', delay: 1000 } }
/** So is a job whose worker died, in case that was before the claim. */
const recovery = { maxStalledCount: 100, lockDuration: 10_000, stalledInterval: 5000, runRetryDelay: 500 }
const removal = { removeOnComplete: { count: 0 }, removeOnFail: { count: 0 } }
const postponeMs = 500

export interface HostQueue {
  add(token: string): Promise<unknown>
  remove(token: string): Promise<unknown>
}

/** The queue shares the server's connection and has no timer, so it needs no closing. */
export function openQueue(server: Server): HostQueue {
  const queue = new bullmq.Queue(server.queueName, {
    ...server.queueOptions,
    skipVersionCheck: true,
    // A host that sends no job then leaves no key on the server.
    skipMetasUpdate: true,
  }).on('error', ignore)
  return {
    add: (token) => queue.add('shell', {}, { ...retries, jobId: token }),
    remove: (token) => queue.remove(token),
  }
}

/** Calls `serve` with each entry's token. An entry that `serve` postpones or rejects is offered again. */
export function consumeQueue(
  server: Server,
  concurrency: number,
  serve: (token: string) => Promise<'done' | 'postponed'>,
): Worker {
  const processEntry = async (entry: Job, lock?: string): Promise<void> => {
    if ((await serve(entry.id!)) === 'done') return
    await entry.moveToDelayed(Date.now() + postponeMs, lock)
    throw new bullmq.DelayedError()
  }
  return new bullmq.Worker(server.queueName, processEntry, {
    ...server.queueOptions,
    ...recovery,
    ...removal,
    concurrency,
  })
}
