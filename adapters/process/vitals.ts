import type { JobRegistry, Owner } from '../../actors/index.js'
import { listeningPorts } from './listeners.js'
import { loadOf, type Load } from './usage.js'

/** What the system tells of a live job. Of one with no process on this machine it tells nothing. */
export interface Vitals extends Partial<Load> {
  /** Of its command's own process. */
  pid?: number | undefined
  /** Those that its processes listen on. */
  ports: number[]
}

/** The jobs share each look at the system. They are read before the first await, so any may end meanwhile. */
export async function vitalsOf(
  live: readonly { jobs: JobRegistry; id: string; owner: Owner | undefined }[],
): Promise<Vitals[]> {
  const holders = live.length > 0 ? listeningPorts() : []
  const known = live.map(({ jobs, id, owner }) => {
    const ports = holders.flatMap(({ pid, ports }) => (jobs.hasProcess(id, pid, owner) ? ports : []))
    return { pid: jobs.pidOf(id, owner), ports: [...new Set(ports)].sort((a, b) => a - b) }
  })
  const loads = await loadOf(known.map(({ pid }) => pid))
  return known.map((facts, index) => ({ ...facts, ...loads[index] }))
}
