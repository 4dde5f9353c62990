import type { Origin, ProcessEntry, Scan } from './process-entry.js'

export type Member = Pick<
  ProcessEntry,
  'pid' | 'name' | 'parent' | 'group' | 'identity' | 'isInteractiveShell'
>

/**
 * Decides which processes are one job's: those with its tag, those in its session, and their descendants. Each of
 * the three catches what the others miss. Without a scan, all that can be seen is whether its groups still exist.
 */
export class Membership implements Origin {
  /**
   * The leader's session, and the command's group, which stands in for it where there is no /proc. One that is seen
   * to have ended is dropped, because its number may then go to a stranger.
   */
  readonly sessions: Set<number>
  /** The leader's child, once the leader has told of it. */
  command: number | undefined
  /** Those of these two that have been seen to exit. A process that has such a pid is a stranger. */
  readonly exited = new Set<number>()
  /** Members stay members, even after the parent that gave them away has died. */
  #known = new Set<string>()

  constructor(
    readonly leader: number,
    readonly tag: number | undefined,
    readonly startedAt = -Infinity,
  ) {
    this.sessions = new Set([leader])
  }

  get leaderExited(): boolean {
    return this.exited.has(this.leader)
  }

  addCommand(pid: number): void {
    this.command = pid
    this.sessions.add(pid)
  }

  isCommand({ pid, parent }: Member): boolean {
    return this.command === undefined ? parent === this.leader : pid === this.command
  }

  /** In a sandbox the leader has become the launcher, and its child is the shell that waits for the command. */
  isLeader(member: Member): boolean {
    return member.pid === this.leader || (member.parent === this.leader && !this.isCommand(member))
  }

  /** A look that costs no scan. */
  hasGroup(): boolean {
    return [...this.sessions].some(groupExists)
  }

  find(scan: Scan): Member[] {
    const { sessions } = this
    if (!scan) {
      for (const group of sessions) if (!groupExists(group)) sessions.delete(group)
      return Array.from(sessions, (group) => ({
        pid: group,
        parent: 0,
        group,
        name: '',
        identity: `group ${group}`,
      }))
    }

    const having = indexOf(scan)
    const members = new Set<ProcessEntry>()
    for (const session of sessions) {
      const entries = having('session', session)
      const isReused = this.exited.has(session) && entries.some(({ pid }) => pid === session)
      // A scan may be older than the command.
      const hasEnded = entries.length === 0 && !groupExists(session)
      if (isReused || hasEnded) sessions.delete(session)
      else for (const entry of entries) members.add(entry)
    }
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

function groupExists(group: number): boolean {
  try {
    return process.kill(-group, 0)
  } catch {
    return false
  }
}
