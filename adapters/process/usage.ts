import { setTimeout as sleep } from 'node:timers/promises'
import { Membership } from './membership.js'
import { ProcessTable } from './process-table.js'

export interface Usage {
  /** All the CPU time so far, that of the processes which have ended included where the system tells. */
  cpuMs: number
  /** The sum of the resident sizes, which counts shared memory once for each process. */
  memoryBytes: number
}

export interface Load extends Pick<Usage, 'memoryBytes'> {
  /** Of one core, just now. A job that keeps two cores busy has 200. */
  cpuPercent: number
}

/** The system counts CPU time in steps of 10 ms, so a shorter sample would be too coarse. */
const sampleMs = 250

/** What the jobs that have these processes use. It is one scan for all. A job that cannot be seen has no entry. */
export function usageOf(pids: readonly (number | undefined)[]): (Usage | undefined)[] {
  const scan = pids.some(Boolean) ? new ProcessTable('/proc').now() : undefined
  return pids.map((pid) => {
    const known = scan?.find((entry) => entry.pid === pid)
    if (!known) return undefined
    const usage = { cpuMs: 0, memoryBytes: 0 }
    const members = new Set(new Membership(known.session, known.tag).find(scan).map((member) => member.pid))
    for (const entry of scan!) {
      if (!members.has(entry.pid)) continue
      usage.cpuMs += entry.cpuMs
      usage.memoryBytes += entry.memoryBytes
    }
    return usage
  })
}

/** The same as a rate, from two scans a moment apart. If no job can be seen, it does not wait. */
export async function loadOf(pids: readonly (number | undefined)[]): Promise<(Load | undefined)[]> {
  const startedAt = performance.now()
  const earlier = usageOf(pids)
  if (!earlier.some(Boolean)) return pids.map(() => undefined)
  await sleep(sampleMs)
  const elapsedMs = performance.now() - startedAt
  return usageOf(pids).map((usage, index) => {
    if (!usage || !earlier[index]) return undefined
    // The sum falls when a process leaves the job.
    const usedMs = Math.max(0, usage.cpuMs - earlier[index].cpuMs)
    return { cpuPercent: Math.round((100 * usedMs) / elapsedMs), memoryBytes: usage.memoryBytes }
  })
}
