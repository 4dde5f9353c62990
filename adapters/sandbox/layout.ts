import { basename, dirname } from 'node:path'
import { agentSettingsOf, exceptionsIn, ownCode } from './guards.js'
import { ancestorsOf, existing, isFile, isWithin } from './paths.js'
import type { Policy } from './policy.js'
import { gitSettingsOf } from './repository.js'
import { foreignSockets } from './sockets.js'

/** Each reason for a rule, and what it leaves a command. */
const accessFor = {
  writable: 'write',
  outside: 'read',
  'read-only': 'read',
  git: 'read',
  settings: 'read',
  'own-code': 'read',
  hidden: 'none',
  credentials: 'none',
  socket: 'none',
} as const

export type Reason = keyof typeof accessFor
export type Access = (typeof accessFor)[Reason]

/** What a command may do where, as things are now. The rule for the longest path decides. */
export class Layout {
  readonly #rules = new Map<string, Reason>()
  /** The writable git folders whose configuration is guarded. */
  readonly gitFolders: string[]

  /** `scratch` has the folders in which hosts keep their jobs' pipes and output. */
  constructor(
    readonly policy: Policy,
    scratch: readonly string[] = [],
  ) {
    const { workspace, repository, home, project, temporary, caches, writable, readable } = policy
    const isNamed = (path: string) => [...writable, ...readable].some((each) => isWithin(each, path))
    this.#set(temporary, 'writable')
    // These may lie in a temporary folder.
    this.#restrict([home, workspace, ...(repository ? [repository.tree, repository.common] : [])], 'outside')
    const opened = [...caches, ...project, ...writable]
    // Git replaces its configuration by a rename, which fails if that file has a rule of its own.
    for (const path of opened) if (!this.canWrite(path) || !isFile(path)) this.#rules.set(path, 'writable')

    const git = existing(repository ? [...gitSettingsOf(repository, (path) => this.canWrite(path))] : [])
    this.gitFolders = git.filter((path) => basename(path) === 'config' && this.canWrite(path)).map(dirname)
    this.#guard(git, 'git')
    this.#guard(existing(agentSettingsOf(policy)), 'settings')
    this.#guard(existing(ownCode()), 'own-code')
    for (const path of policy.readOnly) this.#makeReadOnly(path)

    this.#hide(policy.credentials, 'credentials', (path) => readable.some((each) => isWithin(each, path)))
    if (process.platform === 'linux') {
      // It has the sockets of Docker, systemd and D-Bus, also those that are opened later.
      this.#hide(existing(['/run']), 'socket', isNamed)
      this.#hide(foreignSockets(policy), 'socket', isNamed)
    }
    const needed = [workspace, ...readable, ...existing(['/etc/resolv.conf', process.execPath])]
    for (const path of needed) if (this.accessTo(path) === 'none') this.#rules.set(path, 'outside')
    for (const path of [...policy.hidden, ...existing(scratch)]) {
      for (const ruled of this.#rules.keys()) if (isWithin(path, ruled)) this.#rules.delete(ruled)
      if (this.accessTo(path) !== 'none') this.#rules.set(path, 'hidden')
    }
  }

  /** The path whose rule decides for this one, which must be free of links. */
  ruledPathFor(path: string): string | undefined {
    return [...ancestorsOf(path), path].findLast((each) => this.#rules.has(each))
  }

  reasonFor(path: string): Reason {
    const ruled = this.ruledPathFor(path)
    return ruled ? this.#rules.get(ruled)! : 'outside'
  }

  accessTo(path: string): Access {
    return accessFor[this.reasonFor(path)]
  }

  canWrite(path: string): boolean {
    return this.accessTo(path) === 'write'
  }

  /**
   * Outermost first. Each writable folder on the way to a rule has one of its own, and cannot be renamed: a command
   * could otherwise move a guarded path aside with its parent, and make a new one.
   */
  rules(): [path: string, access: Access][] {
    const paths = [...this.#rules.keys()]
    const onTheWay = paths.flatMap(ancestorsOf).filter((folder) => this.canWrite(folder))
    return [...new Set([...paths, ...onTheWay])]
      .sort((one, other) => one.length - other.length)
      .map((path) => [path, this.accessTo(path)])
  }

  #set(paths: readonly string[], reason: Reason): void {
    for (const path of paths) this.#rules.set(path, reason)
  }

  #restrict(paths: readonly string[], reason: Reason): void {
    for (const path of existing(paths)) if (this.canWrite(path)) this.#rules.set(path, reason)
  }

  /** A path that the person has named as writable stays so. */
  #guard(paths: string[], reason: Reason): void {
    const { workspace, writable } = this.policy
    for (const path of paths) {
      if (!this.canWrite(path) || path === workspace || writable.includes(path)) continue
      this.#rules.set(path, reason)
      this.#set(exceptionsIn(path), 'writable')
    }
  }

  #makeReadOnly(path: string): void {
    const within = [...this.#rules.keys()].filter((each) => isWithin(path, each))
    this.#restrict([path, ...within.filter((each) => !this.policy.writable.includes(each))], 'read-only')
  }

  #hide(paths: readonly string[], reason: Reason, isOpened: (path: string) => boolean): void {
    const { workspace, home, temporary, writable } = this.policy
    for (const path of paths) {
      const isNeeded = [workspace, home, ...temporary, ...writable].includes(path)
      if (!isNeeded && !isOpened(path) && this.accessTo(path) !== 'none') this.#rules.set(path, reason)
    }
  }
}
