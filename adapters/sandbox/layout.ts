import { dirname, join } from 'node:path'
import { markerOf, type Guard } from './guard.js'
import { guardsOf } from './guards.js'
import { ancestorsOf, entriesOf, follow } from './paths.js'
import type { Policy } from './policy.js'

export type Access = 'read' | 'write' | 'none'

/** In node_modules, where Node never loads them from. */
const toolCaches = /^\.(?:cache|vite)/

/** What a command may do where. The rule for the longest path decides, and with none a path can be read. */
export class Layout {
  readonly #rules = new Map<string, Access>()
  /** The guarded paths that need a stand-in when they are missing. */
  readonly standIns: Guard[] = []

  constructor(readonly policy: Policy) {
    if (policy.workspace !== '/') this.#rules.set(policy.workspace, 'read')
    for (const path of policy.writable) this.#rules.set(path, 'write')
    // A workspace that may only be read is no island in a folder that may be written.
    if (this.accessTo(dirname(policy.workspace)) === 'write') this.#rules.set(policy.workspace, 'write')
    for (const path of [...policy.shared, ...policy.hidden]) this.hide(path)
    for (const guard of guardsOf(policy)) this.#guard(guard)
  }

  accessTo(path: string): Access {
    const ruled = [...ancestorsOf(path), path].findLast((each) => this.#rules.has(each))
    return ruled ? this.#rules.get(ruled)! : 'read'
  }

  hide(path: string): void {
    if (this.accessTo(path) !== 'none' && !this.policy.writable.includes(path)) this.#rules.set(path, 'none')
  }

  show(path: string): void {
    if (this.accessTo(path) === 'none') this.#rules.set(path, 'read')
  }

  /**
   * Outermost first. Each writable folder on the way to a rule has one of its own, and must not be renamed: a command
   * could otherwise move a guarded path aside with its parent, and make a new one.
   */
  rules(): [path: string, access: Access][] {
    const all = new Map(this.#rules)
    for (const folder of [...all.keys()].flatMap(ancestorsOf)) {
      if (this.accessTo(folder) === 'write') all.set(folder, 'write')
    }
    return [...all].sort(([one], [other]) => one.length - other.length)
  }

  #guard({ path: named, standIn, isUnreadable }: Guard): void {
    const { path, found, isEarly, links } = follow(named)
    if (standIn) for (const link of links) this.#guardLink(link)
    if (this.policy.writable.includes(path)) {
      // The host's own choice of a folder stands, unless what lies in it cannot be guarded.
      if (!isUnreadable && found !== 'blocked') return
      throw new Error(`the sandbox cannot look into ${path}; check its permissions`)
    }
    if (this.accessTo(path) !== 'write' || (found === 'missing' && !standIn)) return
    this.#rules.set(path, 'read')
    if (standIn && found !== 'blocked') {
      this.standIns.push({ path, standIn: isEarly ? 'folder' : standIn })
    }
    if (standIn === 'commondir') this.#rules.set(markerOf(path), 'read')
    for (const entry of entriesOf(path) ?? []) {
      const inner = join(path, entry.name)
      if (path.endsWith('/node_modules')) {
        if (entry.isDirectory() && toolCaches.test(entry.name) && !this.#rules.has(inner))
          this.#rules.set(inner, 'write')
      } else if (entry.isSymbolicLink()) {
        // A hook is often a link to a script in the project.
        this.#guard({ path: inner })
      }
    }
  }

  /** A link cannot be made read-only, so its folder is. */
  #guardLink(link: string): void {
    if (this.accessTo(link) !== 'write') return
    if (!this.policy.writable.includes(dirname(link))) this.#rules.set(dirname(link), 'read')
    else {
      const remedy = 'put a real file or folder in its place, or use read-only'
      throw new Error(`the sandbox cannot keep a command from replacing the link ${link}; ${remedy}`)
    }
  }
}
