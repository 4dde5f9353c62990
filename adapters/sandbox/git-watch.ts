// What happens in the git folders while one command runs.
//
// A file named `commondir` would have git take its configuration and hooks from another folder. No mount can forbid
// a name that does not exist, but git never makes this file beside a `config`, so one that appears there is removed.
import { lstatSync, rmSync, watch } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../flow/attempt.js'

export class GitWatch {
  readonly #commondirs: string[]
  readonly #configInodes = new Map<string, number | undefined>()
  readonly #lockedConfigs = new Set<string>()
  readonly #watchers
  #removed: string | undefined

  constructor(gitFolders: readonly string[]) {
    this.#commondirs = gitFolders.map((folder) => join(folder, 'commondir')).filter((file) => !inodeOf(file))
    this.#watchers = gitFolders.map((folder) => {
      const config = join(folder, 'config')
      this.#configInodes.set(config, inodeOf(config))
      const onChange = (_: string, name: string | null): void => {
        if (name === 'config.lock') this.#lockedConfigs.add(config)
        this.removeCommondir()
      }
      return attempt(() => watch(folder, { persistent: false }, onChange).on('error', () => {}))
    })
  }

  /** Gives a file that had to be removed, now or earlier. */
  removeCommondir(): string | undefined {
    for (const file of this.#commondirs.filter(inodeOf)) {
      attempt(() => rmSync(file, { recursive: true }))
      this.#removed = file
    }
    return this.#removed
  }

  /** Git saves a configuration by renaming its lock over it. This one was locked, and is still the same file. */
  unsavedConfig(): string | undefined {
    return [...this.#lockedConfigs].find((config) => inodeOf(config) === this.#configInodes.get(config))
  }

  close(): void {
    this.removeCommondir()
    for (const watcher of this.#watchers) watcher?.close()
  }
}

const inodeOf = (path: string): number | undefined => attempt(() => lstatSync(path).ino)
