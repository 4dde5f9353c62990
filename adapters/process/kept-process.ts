import { statSync } from 'node:fs'
import { attempt } from '../flow/attempt.js'
import { pipeDescriptor } from './keeper.js'
import { Membership } from './membership.js'
import { ProcessTable } from './process-table.js'
import { withoutHelpers } from './signal.js'

/**
 * Whether a process is part of the work of the keeper that holds this pipe, whichever host started it. Without /proc,
 * the work is found from its command's group.
 */
export function keeperHasProcess(pipe: string, pid: number, command?: number): boolean {
  const table = new ProcessTable('/proc')
  if (table.usesPs && command) {
    return new Membership(command, undefined).find(table.now()).some((member) => member.pid === pid)
  }
  const pipeId = fileId(pipe)
  const scan = table.available && pipeId !== undefined ? table.now() : undefined
  if (!scan) return false
  const keepers = scan.filter((entry) => fileId(`${table.root}/${entry.pid}/fd/${pipeDescriptor}`) === pipeId)
  return withoutHelpers(scan)
    .filter((entry) => entry.session === entry.pid && keepers.some((keeper) => keeper.pid === entry.parent))
    .some((leader) => new Membership(leader.pid, leader.tag).find(scan).some((member) => member.pid === pid))
}

/** The processes that a command has left running. Its own shell has gone. */
export function leftoverPids({ session, tag }: { session: number; tag?: number }): number[] {
  const membership = new Membership(session, tag)
  membership.exited.add(session)
  return withoutHelpers(membership.find(new ProcessTable('/proc').now())).map(({ pid }) => pid)
}

function fileId(path: string): string | undefined {
  const stats = attempt(() => statSync(path, { bigint: true }))
  return stats && `${stats.dev}:${stats.ino}`
}
