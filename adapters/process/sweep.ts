import { readFileSync } from 'node:fs'
import { attempt } from '../flow/attempt.js'
import { within } from '../flow/within.js'
import type { Member, Membership } from './membership.js'
import type { ProcessTable } from './process-table.js'
import { signalAsOne, withoutHelpers } from './signal.js'

/** How long SIGKILL is given. What outlasts it belongs to another user or is stuck in the kernel. */
export const killWaitMs = 2000

export interface SweepReport {
  /** The command was still running when it was signalled, or had yet to begin. */
  commandStopped: boolean
  /** The names of the processes that were found at first. Without a scan there is one, and it is empty. */
  found: string[]
  forced: boolean
  survivors: number[]
}

export type StopSignal = 'SIGTERM' | 'SIGINT'

export const untouched: SweepReport = { commandStopped: false, found: [], forced: false, survivors: [] }

/** Ends a job's processes: the signal, SIGKILL once the grace is over, and done at the first scan that finds none. */
export async function sweep(
  table: ProcessTable,
  membership: Membership,
  graceMs: number,
  leaderExit: Promise<unknown>,
  stopSignal: StopSignal = 'SIGTERM',
): Promise<SweepReport> {
  const { leader } = membership
  if (!table.available) {
    // A zombie keeps its group, so the event loop gets a whole turn in which to reap the leader.
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)))
    // With no tag, nothing can be found but by way of the group, and most jobs are spared the cost of `ps`.
    if (!membership.hasGroup()) return untouched
  }
  let members = membership.find(await table.soon(membership))
  if (members.length === 0) return untouched
  const isWork = (member: Member) => !membership.isLeader(member)
  const found = withoutHelpers(members).flatMap((member) => (isWork(member) ? member.name : []))

  let commandStopped = false
  async function signalAll(targets: Member[], signal: NodeJS.Signals): Promise<Member[]> {
    const needsTerm = signal === 'SIGINT' ? (pid: number) => outlastsInterrupt(table, pid) : undefined
    const signalled = await signalAsOne(table, membership, targets, signal, needsTerm)
    commandStopped ||= signalled.some((member) => member.pid === leader || membership.isCommand(member))
    return signalled
  }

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

  let asked = new Set<string>()
  if (graceMs > 0) {
    await pursue(graceMs, async (targets) => {
      const work = targets.filter(isWork)
      // Only now, since a shell passes the signal on to its commands, whose clean-up it would cut short.
      if (asked.size > 0 && work.every((member) => member.isInteractiveShell)) {
        for (const { pid } of work) attempt(() => process.kill(pid, 'SIGHUP'))
      }
      // Newcomers are left alone while an earlier process lives, because they may be its clean-up.
      if (work.some((member) => asked.has(member.identity))) return
      asked = new Set((await signalAll(targets, stopSignal)).map(({ identity }) => identity))
    })
  }
  let forced = false
  await pursue(killWaitMs, async (targets) => {
    const killed = await signalAll(targets, 'SIGKILL')
    forced ||= killed.length > 0
  })
  // It would wait for ever for a command that cannot be stopped.
  for (const member of members) if (!isWork(member)) attempt(() => process.kill(member.pid, 'SIGKILL'))
  return {
    commandStopped,
    found,
    forced,
    survivors: members.filter(isWork).map(({ pid }) => pid),
  }
}

/**
 * For a stop that begins with SIGINT: whether that would not do for this process. A shell's `&` commands ignore it.
 * The job's own shell goes on to its next command if the last one handled it, unless the script has traps of its own.
 */
function outlastsInterrupt({ root }: ProcessTable, pid: number): boolean {
  const read = (name: string) => attempt(() => readFileSync(`${root}/${pid}/${name}`, 'latin1')) ?? ''
  const [, script] = read('cmdline').split('\0--norc\0-c\0--\0')
  const lowestSignals = /^SigIgn:.*(.)$/m.exec(read('status'))?.[1] ?? '0'
  return Boolean(parseInt(lowestSignals, 16) & 2) || (script !== undefined && !/\btrap\b/.test(script))
}
