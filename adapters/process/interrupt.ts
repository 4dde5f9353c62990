// Ctrl-C, with a terminal and without.
import { setTimeout as sleep } from 'node:timers/promises'
import { attempt } from '../flow/attempt.js'
import type { Membership } from './membership.js'
import type { ProcessTable } from './process-table.js'
import { withoutHelpers } from './signal.js'
import { discardInput, hasMode, longestLineBytes, type Terminal } from './terminal.js'

const refillMs = 20

/** Ctrl-C throws away unread input. Behind more of that than the terminal holds, the key would never arrive to do so. */
export async function interruptTerminal({ path, keys }: Terminal): Promise<void> {
  if (keys.bytesWritten >= longestLineBytes && hasMode(path, 'isig')) {
    while (!keys.destroyed && (discardInput(path) || keys.writableLength > 0)) await sleep(refillMs)
  }
  keys.write('\u0003')
}

/** With no terminal there is no foreground, so each group of the work gets the signal. A shell's `&` commands ignore it. */
export function interruptGroups(table: ProcessTable, membership: Membership): void {
  const groups = new Set(withoutHelpers(membership.find(table.now())).map(({ group }) => group))
  groups.delete(membership.leader)
  for (const group of groups) attempt(() => process.kill(-group, 'SIGINT'))
}
