import { attempt } from '../flow/attempt.js'
import { holderName, watchdogName } from './helper-programs.js'
import type { Member, Membership } from './membership.js'
import type { ProcessTable } from './process-table.js'

/** A process that may not be signalled could go on forking for ever. */
const mostFreezes = 20

/**
 * A nested host's helpers, and what they have started, are awaited and never signalled: they alone know that host's
 * jobs, and leave after them.
 */
export function withoutHelpers<Process extends Member>(members: readonly Process[]): Process[] {
  const helpers = members.filter(({ name }) => name === watchdogName || name === holderName)
  const groups = new Set(helpers.map(({ group }) => group))
  return members.filter(({ group }) => !groups.has(group))
}

/**
 * Signals a tree so that no process can react to another's death, as `a || b` and the reader of a pipe would: all are
 * frozen first. Parents freeze first and wake last, since a shell with job control also reacts to a child that stops.
 * Those that `needsTerm` picks also get SIGTERM. A leader that has started its command is only woken, so that it can
 * tell how the command ended. Gives those that were signalled.
 */
export async function signalAsOne(
  table: ProcessTable,
  membership: Membership,
  members: Member[],
  signal: NodeJS.Signals,
  needsTerm?: (pid: number) => boolean,
): Promise<Member[]> {
  const frozen = new Map<string, { member: Member; target: number }>()
  for (let fresh = members, round = 0; fresh.length > 0 && round < mostFreezes; round++) {
    for (const member of parentsFirst(fresh)) {
      const target = member.group === membership.command ? -member.group : member.pid
      frozen.set(member.identity, { member, target })
      send(target, 'SIGSTOP')
    }
    // What was forked since the last scan.
    fresh = withoutHelpers(membership.find(await table.soon(membership))).filter(
      ({ identity }) => !frozen.has(identity),
    )
  }
  const all = [...frozen.values()]
  const hasStarted =
    membership.command !== undefined || all.some(({ member }) => membership.isCommand(member))
  const signalled = all.filter(({ member }) => !hasStarted || !membership.isLeader(member))
  const childrenFirst = (some: typeof all) => [...new Set(some.map(({ target }) => target))].reverse()
  for (const target of childrenFirst(signalled)) send(target, signal)
  for (const { member } of signalled) if (needsTerm?.(member.pid)) send(member.pid, 'SIGTERM')
  for (const target of childrenFirst(all)) send(target, 'SIGCONT')
  return signalled.map(({ member }) => member)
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
