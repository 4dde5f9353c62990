// The logs that have been shown. They are kept for when their host, or its record of them, has gone.
import type { Host, Job } from '../hosts.js'
import { endOf, markOf } from '../marks.js'
import { Log } from './log.js'

const logs = new Map<Job, Log>()
const mostWeight = 64 * 1024 * 1024
const mostAtTheEnd = 30
/** A reader who is no further from the end than this gets all that lies between. */
const nearEndBytes = 512 * 1024

export function logOf(job: Job): Log {
  const log = logs.get(job) ?? new Log(job)
  logs.delete(job)
  let weight = [...logs.values()].reduce((sum, each) => sum + each.weight, 0)
  for (const [oldest, its] of logs) {
    if (weight <= mostWeight) break
    weight -= its.weight
    logs.delete(oldest)
  }
  logs.set(job, log)
  return log
}

/** Before a host goes: the rest of what was being shown, and the end of what went wrong or ended last. */
export async function hearLastOfLogs(host: Host): Promise<void> {
  const latest = [...host.jobs.values()].sort((one, other) => endOf(other) - endOf(one))
  const faults = latest.filter((job) => ['exited', 'failed'].includes(markOf(job)))
  const shown = [...logs.keys()].filter((job) => job.host === host).reverse()
  const wanted = [...new Set([...shown, ...faults, ...latest])].map((job) => logs.get(job) ?? new Log(job))
  const missing = wanted.filter(({ hasEnding }) => !hasEnding).slice(0, mostAtTheEnd)
  for (const log of missing) logs.set(log.job, log)
  await Promise.allSettled(missing.map(finish))
}

async function finish(log: Log): Promise<void> {
  await log.saveEnding()
  const { size } = log
  while (log.to < size && size - log.to <= nearEndBytes) await log.later()
}
