import type { Member, Membership } from './membership.js'
import type { ProcessTable } from './process-table.js'
import { watchdogName } from './watchdog.js'

/** How long SIGKILL is given. What outlasts it belongs to another user or is stuck in the kernel. */
export const killWaitMs = 2000

export interface SweepReport {
  /** The leader was still running when it was signalled. */
  leaderStopped: boolean
  /** The names of the processes that were found at first. Without /proc there is one, and it is empty. */
  found: string[]
  forced: boolean
  survivors: number[]
}

/** Ends a job's processes: SIGTERM, SIGKILL once the grace is over, and done at the first scan that finds none. */
export async function sweep(
  table: ProcessTable,
  membership: Membership,
  graceMs: number,
  leaderExit: Promise<unknown>,
): Promise<SweepReport> {
  const { leader } = membership
  // Without /proc a zombie looks alive, so the event loop gets a whole turn in which to reap the leader.
  if (!table.available) await table.soon()
  let members = membership.find(await table.soon())
  const leaderStopped = !membership.leaderExited && members.some(({ pid }) => pid === leader)
  const found = members.map(({ name }) => name).filter((name) => name !== watchdogName)
  const forceAt = performance.now() + graceMs
  let giveUpAt = Infinity
  let forced = false
  let asked = new Set<string>()

  // Only a scan made after the time was up can name survivors: the host may have stalled since an earlier one.
  for (let lastScan = false; members.length > 0 && !lastScan;) {
    lastScan = performance.now() >= giveUpAt
    // A nested host's watchdog is awaited, never signalled: it alone knows that host's jobs, and leaves after them.
    const targets = members.filter(({ name }) => name !== watchdogName)
    if (performance.now() >= forceAt) {
      giveUpAt = Math.min(giveUpAt, performance.now() + killWaitMs)
      forced ||= targets.length > 0
      signal(targets, leader, 'SIGKILL')
    } else if (!targets.some(({ identity }) => asked.has(identity))) {
      // Newcomers are left alone while an earlier process lives, because they may be its clean-up.
      asked = new Set(targets.map(({ identity }) => identity))
      signal(targets, leader, 'SIGTERM')
      signal(targets, leader, 'SIGCONT')
    }
    const nextScan = table.later()
    if (membership.leaderExited) members = membership.find(await nextScan)
    else members = membership.find(await Promise.race([nextScan, leaderExit.then(() => table.soon())]))
  }
  return { leaderStopped, found, forced, survivors: members.map(({ pid }) => pid) }
}

/** The leader's group is signalled as one, which also reaches a child forked since the scan. */
function signal(members: Member[], leader: number, name: NodeJS.Signals): void {
  for (const target of new Set(members.map(({ pid, group }) => (group === leader ? -leader : pid)))) {
    try {
      process.kill(target, name)
    } catch {
      // It has just ended, or is not ours to signal. The next scan tells which.
    }
  }
}
