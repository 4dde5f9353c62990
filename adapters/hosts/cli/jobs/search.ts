// Looks for a job until it is found, or is known not to be there. A host that does not answer proves neither.
import { setTimeout as delay } from 'node:timers/promises'
import { findHosts, type Hosts } from '../../control/hosts.js'
import { jobsOf } from './list.js'
import { say } from './print.js'
import type { Found } from './table.js'

export const retryMs = 200
/** A job that passes from one host to the next is out of sight for a moment, which needs no remark. */
const quietMs = 1000

interface Search {
  /** As typed, or as `ps` shows it. */
  ref: string
  matches: (found: Found) => boolean
  /** After this long it throws, with the reason why there is no telling. */
  patienceMs?: number
  signal?: AbortSignal | undefined
}

/** The caller closes the hosts. */
export async function search({ ref, matches, patienceMs = Infinity, signal }: Search) {
  const began = performance.now()
  let hasSaid = false
  for (;;) {
    const hosts = await findHosts()
    const found = (await jobsOf(hosts)).filter(matches)
    const doubts = found.length > 0 ? '' : doubtsAbout(ref, hosts).join('; ')
    if (!doubts) return { hosts, found }
    await hosts.close()
    const waitedMs = performance.now() - began
    if (waitedMs > patienceMs && hasSaid) throw new Error(`cannot reach ${ref}: ${doubts}`)
    if (waitedMs > quietMs && !hasSaid) {
      say(`still looking for ${ref}: ${doubts}`)
      hasSaid = true
    }
    await delay(retryMs, undefined, { signal })
  }
}

/** Why a job that no host has shown may exist all the same. */
function doubtsAbout(ref: string, { hosts, problems }: Hosts): string[] {
  const [, name, id = ''] = /^(?:(\d+|s[\da-f]{5})\/)?(.*)$/s.exec(ref)!
  const mayHaveIt = (host: { name: string }) => name === undefined || name === host.name
  const stored = hosts.filter(mayHaveIt).flatMap(({ folder }) => (folder?.has(id) ? folder.path : []))
  return [
    ...stored.map((path) => `it is stored in ${path}, and the host that holds it is not showing it`),
    // A folder does not say which host holds a job, so any that is silent may be the one.
    ...problems.filter((problem) => stored.length > 0 || mayHaveIt(problem)).map(({ cause }) => cause),
  ]
}
