import { force } from './endings.js'
import { announce, inOrder } from './order.js'
import { drop, giveId, isListed, isLive, refusal, snapshot, textOf } from './records.js'
import { start } from './starting.js'
import type { Declaration, Host, Job } from './types.js'

export interface CallOptions {
  promoteAfterMs: number
  signal: AbortSignal
}

let calls = 0

export async function runInForeground(
  host: Host,
  declaration: Declaration,
  { promoteAfterMs, signal }: CallOptions,
) {
  signal.throwIfAborted()
  const job = start(host, declaration, true)
  job.view.id = `foreground:${++calls}`
  await new Promise<void>((resolve) => {
    if (!isLive(job)) return resolve()
    const abort = () => force(host, job)
    const answer = () => {
      job.waiters.delete(answer)
      host.clock.clearTimeout(timer)
      signal.removeEventListener('abort', abort)
      resolve()
    }
    const timer = host.clock.setTimeout(
      () => job.view.status === 'running' && promote(host, job, answer),
      promoteAfterMs,
    )
    job.waiters.add(answer)
    if (signal.aborted) abort()
    else signal.addEventListener('abort', abort)
  })

  if (!isListed(job)) {
    if (signal.aborted) drop(host, job)
    signal.throwIfAborted()
    if (job.owner.teardown) throw refusal('closed')
    job.view.reported = true
  }
  const keep = () => {
    giveId(host, job, 'output')
    if (job.owner.kept.push(job) > 8) drop(host, job.owner.kept.shift()!)
    return job.view.id
  }
  return { snapshot: snapshot(job), keep, release: () => drop(host, job) }
}

function promote(host: Host, job: Job, answer: () => void) {
  giveId(host, job)
  Object.assign(job, { inForeground: false, place: host.sequence++ })
  textOf(job)
  inOrder(job, answer, () => announce(host, 'started', job))
}
