// Git goes on to another branch even if it cannot update a guarded file, and a command may hide git's complaint. What git
// expects each such file to hold is in its index, so that is compared before and after the command.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../flow/attempt.js'
import type { Layout } from './layout.js'
import { isWithin, textOf } from './paths.js'

/** A command may have written the repository's settings, so nothing is left by which they could start a program. */
const listing = ['-c', 'core.fsmonitor=', '--literal-pathspecs', 'ls-files', '--stage', '-z', '--']
const env = { PATH: '/usr/bin:/bin:/usr/local/bin', GIT_ALLOW_PROTOCOL: 'none' }

export class TrackedFiles {
  readonly #tree: string
  readonly #guarded: string[]
  readonly #index: string
  readonly #stampBefore: string | undefined
  readonly #before: Map<string, string>

  constructor(layout: Layout) {
    const tree = (this.#tree = layout.policy.repository?.tree ?? '')
    const isGuarded = (path: string) => ['settings', 'read-only'].includes(layout.reasonFor(path))
    const paths = tree && layout.canWrite(tree) ? layout.rules().map(([path]) => path) : []
    this.#guarded = paths.filter((path) => isWithin(tree, path) && isGuarded(path))
    this.#index = layout.policy.repository?.index ?? ''
    this.#stampBefore = stampOf(this.#index)
    this.#before = this.#indexed()
  }

  /** Those whose entry in the index has changed to something that the file is not. */
  leftBehind(): string[] {
    // Most commands leave the index alone, and asking git blocks the host.
    if (stampOf(this.#index) === this.#stampBefore) return []
    const now = this.#indexed()
    return [...new Set([...this.#before.keys(), ...now.keys()])].filter(
      (path) => now.get(path) !== this.#before.get(path) && !holds(path, now.get(path)),
    )
  }

  /** The id of each file's content, by its path. */
  #indexed(): Map<string, string> {
    if (this.#guarded.length === 0) return new Map()
    const options = { cwd: this.#tree, env, encoding: 'utf8', timeout: 5000 } as const
    const stdout = spawnSync('git', [...listing, ...this.#guarded], options).stdout ?? ''
    const files = stdout.split('\0').flatMap((entry) => {
      const [, id, path] = /^100\d+ (\w+) \d\t(.+)/s.exec(entry) ?? []
      return id && path ? [[join(this.#tree, path), id] as const] : []
    })
    return new Map(files)
  }
}

/** Git writes its index as a new file, so this differs after every write. */
function stampOf(file: string): string | undefined {
  const stats = attempt(() => statSync(file, { bigint: true }))
  return stats && `${stats.ino} ${stats.ctimeNs} ${stats.size}`
}

function holds(path: string, id: string | undefined): boolean {
  if (id === undefined || !existsSync(path)) return id === undefined && !existsSync(path)
  const text = textOf(path)
  const hash = createHash(id.length === 40 ? 'sha1' : 'sha256')
  return hash.update(`blob ${Buffer.byteLength(text)}\0${text}`).digest('hex') === id
}
