// What is still running once a command has exited.
import { within } from '../flow/within.js'
import type { Member, Membership } from './membership.js'
import type { ProcessTable } from './process-table.js'
import { withoutHelpers } from './signal.js'
import type { Watch } from './watchdog.js'

export interface Leftovers {
  /** The command's own. */
  exitCode: number
  names: string[]
  /** By these two, another process can tell which they are. */
  session: number
  tag: number | undefined
}

const pollMs = 100
const keptPollMs = 1000

export async function leftoversOf(table: ProcessTable, membership: Membership): Promise<Member[]> {
  if (!table.available && !membership.hasGroup()) return []
  if (membership.find(await table.soon(membership)).length === 0) return []
  // A second look passes over those that were only on their way out.
  return withoutHelpers(membership.find(await table.later(membership)))
}

/** They are not this process's children, so only a look tells of their end. No scan is made while a known one lives. */
export async function leftoversEnd(
  table: ProcessTable,
  membership: Membership,
  members: Member[],
  stopAsked: Promise<void>,
): Promise<void> {
  let isStopping = false
  let wake = (): void => {}
  void stopAsked.then(() => ((isStopping = true), wake()))
  while (members.length > 0 && !isStopping) {
    await within(pollMs, new Promise<void>((resolve) => (wake = resolve)))
    if (members.some((member) => table.has(member))) continue
    members = withoutHelpers(membership.find(await table.soon(membership)))
  }
}

export function firstLeftover(table: ProcessTable, membership: Membership): number | undefined {
  return withoutHelpers(membership.find(table.now()))[0]?.pid
}

/**
 * For what runs on as no job. The watchdog must know of its groups while they last, and soon after, their numbers may
 * be a stranger's. What has left them is then known by its tag alone.
 */
export function watchKept(table: ProcessTable, membership: Membership, watch: Watch): void {
  if (membership.hasGroup()) return void setTimeout(watchKept, keptPollMs, table, membership, watch).unref()
  membership.sessions.clear()
  if (table.available && membership.find(table.now(membership)).length > 0) watch.update()
  else watch.end()
}
