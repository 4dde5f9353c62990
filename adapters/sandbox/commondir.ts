// A file named `commondir` would have git take its configuration and hooks from another folder. No mount can forbid
// a name that does not exist, but git never makes this file beside a `config`, so one that appears there is removed.
import { lstatSync, rmSync, watch } from 'node:fs'
import { dirname, join } from 'node:path'
import { attempt } from '../flow/attempt.js'

export class CommondirWatch {
  readonly #files: string[]
  readonly #watchers
  #removed: string | undefined

  constructor(gitFolders: readonly string[]) {
    this.#files = gitFolders.map((folder) => join(folder, 'commondir')).filter((file) => !isThere(file))
    this.#watchers = this.#files.map((file) =>
      attempt(() => watch(dirname(file), { persistent: false }, () => this.check()).on('error', () => {})),
    )
  }

  /** Gives a file that had to be removed, now or earlier. */
  check(): string | undefined {
    for (const file of this.#files.filter(isThere)) {
      attempt(() => rmSync(file, { recursive: true }))
      this.#removed = file
    }
    return this.#removed
  }

  close(): void {
    this.check()
    for (const watcher of this.#watchers) watcher?.close()
  }
}

const isThere = (path: string): boolean => attempt(() => lstatSync(path)) !== undefined
