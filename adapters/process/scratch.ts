import { lstatSync, mkdirSync, mkdtempSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { resolve } from 'node:path'
import { attempt } from '../flow/attempt.js'
import { createFifo } from './fifo.js'
import type { Watchdog } from './watchdog.js'

/** A user's hosts keep their folders in this one, so a sandbox that hides it also hides those that are made later. */
export const scratchRootOf = (parent: string): string =>
  resolve(parent, `xstate-jobs.${process.geteuid?.() ?? 0}`)

/** A host's private temporary folders, which its watchdog removes. */
export class Scratch {
  readonly #folders = new Map<string, string>()

  constructor(readonly watchdog: Watchdog) {}

  folderIn(parent: string): string {
    let folder = this.#folders.get(parent)
    if (folder && isOurs(folder)) return folder
    // The last host to leave removes the root, and may do so just now.
    folder = attempt(() => this.#makeIn(parent)) ?? this.#makeIn(parent)
    this.#folders.set(parent, folder)
    return folder
  }

  #makeIn(parent: string): string {
    const root = scratchRootOf(parent)
    attempt(() => mkdirSync(root, { mode: 0o700 }))
    // Another user could take a name that has been seen: the root's, or that of an earlier folder.
    return mkdtempSync(this.watchdog.clearLater(isOurs(root) ? root : resolve(parent)))
  }

  /** A full or missing temporary folder must not cost a job, so two more places are tried. */
  createFifo<Ends>(open: (path: string) => Ends): Ends {
    let failure: unknown
    for (const parent of new Set([tmpdir(), '/tmp', '/dev/shm'])) {
      try {
        return createFifo(this.folderIn(parent), open)
      } catch (error) {
        failure ??= error
      }
    }
    throw failure
  }
}

function isOurs(folder: string): boolean {
  const stats = attempt(() => lstatSync(folder))
  return stats !== undefined && stats.isDirectory() && stats.uid === process.geteuid?.()
}
