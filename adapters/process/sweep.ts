import { attempt } from '../flow/attempt.js'
import { within } from '../flow/within.js'
import { outlastsInterrupt } from './interrupt.js'
import { groupExists, type Member, type Membership } from './membership.js'
import type { ProcessTable } from './process-table.js'
import { isLauncher, signalAsOne, withoutHelpers } from './signal.js'

/** How long SIGKILL is given. What outlasts it belongs to another user or is stuck in the kernel. */
export const killWaitMs = 2000

export interface SweepReport {
  /** The leader was still running when it was signalled. */
  leaderStopped: boolean
  /** The names of the processes that were found at first. Without a scan there is one, and it is empty. */
  found: string[]
  forced: boolean
  survivors: number[]
}

export type StopSignal = 'SIGTERM' | 'SIGINT'

export const untouched: SweepReport = { leaderStopped: false, found: [], forced: false, survivors: [] }

/** Ends a job's processes: the signal, SIGKILL once the grace is over, and done at the first scan that finds none. */
export async function sweep(
  table: ProcessTable,
  membership: Membership,
  graceMs: number,
  leaderExit: Promise<unknown>,
  signal: StopSignal = 'SIGTERM',
): Promise<SweepReport> {
  const { leader } = membership
  if (!table.available) {
    // A zombie keeps its group, so the event loop gets a whole turn in which to reap the leader.
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)))
    // With no tag, nothing can be found but by way of the group, and most jobs are spared the cost of `ps`.
    if (!groupExists(leader)) return untouched
  }
  let members = membership.find(await table.soon(membership))
  const leaderStopped = !membership.leaderExited && members.some(({ pid }) => pid === leader)
  const found = withoutHelpers(members).flatMap((member) => (isLauncher(member) ? [] : member.name))
  if (members.length === 0) return untouched

  /** Acts on each scan, until one finds nothing or was made after the time was up. */
  async function pursue(limitMs: number, act: (targets: Member[]) => Promise<void>): Promise<void> {
    let timeIsUp = false
    let done!: () => void
    void within(limitMs, new Promise<void>((resolve) => (done = resolve))).then(() => (timeIsUp = true))
    for (let lastScan = false; members.length > 0 && !lastScan; lastScan = timeIsUp) {
      await act(withoutHelpers(members))
      members = membership.find(
        await table.later(membership, membership.leaderExited ? undefined : leaderExit),
      )
    }
    done()
  }

  const needsTerm = signal === 'SIGINT' ? (pid: number) => outlastsInterrupt(table, pid) : undefined
  let asked = new Set<string>()
  if (graceMs > 0) {
    await pursue(graceMs, async (targets) => {
      // Only now, since a shell passes the signal on to its commands, whose clean-up it would cut short.
      const others = targets.filter((target) => target.pid !== leader && !isLauncher(target))
      if (asked.size > 0 && others.length > 0 && others.every((other) => other.isInteractiveShell)) {
        for (const { pid } of others) attempt(() => process.kill(pid, 'SIGHUP'))
      }
      // Newcomers are left alone while an earlier process lives, because they may be its clean-up.
      if (targets.some((target) => asked.has(target.identity) && !isLauncher(target))) return
      asked = await signalAsOne(table, membership, targets, signal, needsTerm)
    })
  }
  let forced = false
  await pursue(killWaitMs, async (targets) => {
    forced ||= targets.length > 0
    await signalAsOne(table, membership, targets, 'SIGKILL')
  })
  return { leaderStopped, found, forced, survivors: members.map(({ pid }) => pid) }
}
