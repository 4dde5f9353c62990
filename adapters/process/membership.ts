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

    const having = indexOf(scan)
    const session = having('session', leader)
    const pidReused = this.leaderExited && session.some(({ pid }) => pid === leader)
    this.#sessionEnded ||= pidReused || session.length === 0

    const members = new Set(this.#sessionEnded ? [] : session)
    if (this.tag !== undefined) for (const entry of having('tag', this.tag)) members.add(entry)
    for (const known of this.#known) for (const entry of having('identity', known)) members.add(entry)
    for (const { pid } of members) for (const entry of having('parent', pid)) members.add(entry)
    this.#known = new Set(Array.from(members, ({ identity }) => identity))
    return [...members]
  }
}

const keys = ['session', 'tag', 'identity', 'parent'] as const
type Index = (key: (typeof keys)[number], value: number | string) => ProcessEntry[]
const indexes = new WeakMap<object, Index>()

/** Jobs share a scan, and if each went through all of it, stopping them would cost the square of their number. */
function indexOf(scan: readonly ProcessEntry[]): Index {
  if (!indexes.has(scan)) {
    const groups = new Map<string, ProcessEntry[]>()
    for (const entry of scan) {
      for (const name of keys.map((key) => `${key} ${entry[key]}`)) {
        if (groups.has(name)) groups.get(name)!.push(entry)
        else groups.set(name, [entry])
      }
    }
    indexes.set(scan, (key, value) => groups.get(`${key} ${value}`) ?? [])
  }
  return indexes.get(scan)!
}

export function groupExists(group: number): boolean {
  try {
    return process.kill(-group, 0)
  } catch {
    return false
  }
}
