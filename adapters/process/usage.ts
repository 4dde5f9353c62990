import { Membership } from './membership.js'
import { ProcessTable } from './process-table.js'

export interface Usage {
  /** All the CPU time so far, that of the processes which have ended included where the system tells. */
  cpuMs: number
  /** The sum of the resident sizes, which counts shared memory once for each process. */
  memoryBytes: number
}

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
