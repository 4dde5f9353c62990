import { attempt } from '../flow/attempt.js'
import { holderName } from './holder.js'
import type { Member, Membership } from './membership.js'
import type { ProcessTable } from './process-table.js'
import { mostFreezes, watchdogName } from './watchdog-script.js'

/** A nested host's helpers are awaited, never signalled: they alone know that host's jobs, and leave after them. */
export function withoutHelpers<Process extends Member>(members: readonly Process[]): Process[] {
  return members.filter(({ name }) => name !== watchdogName && name !== holderName)
}

/** A sandbox's own processes are no part of the work. They heed only SIGKILL, and leave after the work has. */
export const isLauncher = ({ name }: Member): boolean => name === 'bwrap'

/**
 * Signals a tree so that no process can react to another's death, as `a || b` and the reader of a pipe would: all are
 * frozen first. Parents freeze first and wake last, since a shell with job control also reacts to a child that stops.
 * Those that `needsTerm` picks also get SIGTERM. Gives the identities of those that were signalled.
 */
export async function signalAsOne(
  table: ProcessTable,
  membership: Membership,
  targets: Member[],
  signal: NodeJS.Signals,
  needsTerm?: (pid: number) => boolean,
): Promise<Set<string>> {
  const frozen = new Map<string, number>()
  const pids: number[] = []
  for (let fresh = targets, round = 0; fresh.length > 0 && round < mostFreezes; round++) {
    for (const { pid, group, identity } of parentsFirst(fresh)) {
      const target = group === membership.leader ? -group : pid
      frozen.set(identity, target)
      pids.push(pid)
      send(target, 'SIGSTOP')
    }
    // What was forked since the last scan.
    fresh = withoutHelpers(membership.find(await table.soon(membership))).filter(
      ({ identity }) => !frozen.has(identity),
    )
  }
  const childrenFirst = [...new Set(frozen.values())].reverse()
  for (const target of childrenFirst) send(target, signal)
  for (const pid of pids) if (needsTerm?.(pid)) send(pid, 'SIGTERM')
  for (const target of childrenFirst) send(target, 'SIGCONT')
  return new Set(frozen.keys())
}

function parentsFirst(members: Member[]): Set<Member> {
  const pids = new Set(members.map(({ pid }) => pid))
  const ordered = new Set(members.filter(({ parent }) => !pids.has(parent)))
  for (const { pid } of ordered) for (const member of members) if (member.parent === pid) ordered.add(member)
  return ordered
}

/** If this fails, the process has just ended or is not ours to signal. The next scan tells which. */
function send(target: number, signal: NodeJS.Signals): void {
  attempt(() => process.kill(target, signal))
}
