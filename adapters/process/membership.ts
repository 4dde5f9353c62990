import type { Origin, ProcessEntry, Scan } from './process-entry.js'

export type Member = Pick<
  ProcessEntry,
  'pid' | 'name' | 'parent' | 'group' | 'identity' | 'isInteractiveShell'
>

/**
 * Decides which processes are one job's: those with its tag, those in its session, and their descendants. Each of
 * the three catches what the others miss. Without a scan, all that can be seen is whether its group still exists.
 */
export class Membership implements Origin {
  /** Members stay members, even after the parent that gave them away has died. */
  #known = new Set<string>()
  /** Once the session has been seen to end, its number may be a stranger's. */
  #sessionEnded = false
  leaderExited = false

  constructor(
    readonly leader: number,
    readonly tag: number | undefined,
    readonly startedAt = -Infinity,
  ) {}

  find(scan: Scan): Member[] {
    const { leader } = this
    if (!scan) {
      this.#sessionEnded ||= !groupExists(leader)
      return this.#sessionEnded
        ? []
        : [{ pid: leader, parent: 0, group: leader, name: '', identity: 'group' }]
    }

    const session = scan.filter((entry) => entry.session === leader)
    const pidReused = this.leaderExited && session.some(({ pid }) => pid === leader)
    this.#sessionEnded ||= pidReused || session.length === 0

    const members = new Set(this.#sessionEnded ? [] : session)
    for (const entry of scan) {
      if ((this.tag !== undefined && entry.tag === this.tag) || this.#known.has(entry.identity))
        members.add(entry)
    }
    for (const { pid } of members) for (const entry of scan) if (entry.parent === pid) members.add(entry)
    this.#known = new Set(Array.from(members, ({ identity }) => identity))
    return [...members]
  }
}

export function groupExists(group: number): boolean {
  try {
    return process.kill(-group, 0)
  } catch {
    return false
  }
}
