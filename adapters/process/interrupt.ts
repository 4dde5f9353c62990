// Ctrl-C, with a terminal and without.
import { readFileSync } from 'node:fs'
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

/** With no terminal there is no foreground, so every group gets the signal. A shell's `&` commands ignore it. */
export function interruptGroups(table: ProcessTable, membership: Membership): void {
  const groups = new Set(withoutHelpers(membership.find(table.now())).map(({ group }) => group))
  for (const group of groups) attempt(() => process.kill(-group, 'SIGINT'))
}

/**
 * For a stop that begins with SIGINT: whether that would not do for this process. A shell's `&` commands ignore it.
 * The job's own shell goes on to its next command if the last one handled it, unless the script has traps of its own.
 */
export function outlastsInterrupt({ root }: ProcessTable, pid: number): boolean {
  const read = (name: string) => attempt(() => readFileSync(`${root}/${pid}/${name}`, 'latin1')) ?? ''
  const [, script] = read('cmdline').split('\0--norc\0-c\0--\0')
  const lowestSignals = /^SigIgn:.*(.)$/m.exec(read('status'))?.[1] ?? '0'
  return Boolean(parseInt(lowestSignals, 16) & 2) || (script !== undefined && !/\btrap\b/.test(script))
}
