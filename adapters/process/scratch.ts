import { lstatSync, mkdtempSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { resolve } from 'node:path'
import { attempt } from '../flow/attempt.js'
import { createFifo } from './fifo.js'
import type { Watchdog } from './watchdog.js'

/** A host's private temporary folders, which its watchdog removes. */
export class Scratch {
  readonly #folders = new Map<string, string>()

  constructor(readonly watchdog: Watchdog) {}

  folderIn(parent: string): string {
    let folder = this.#folders.get(parent)
    if (folder && isOurs(folder)) return folder
    // A new name each time, for another user could take one that has been seen.
    folder = mkdtempSync(this.watchdog.clearLater(resolve(parent)))
    this.#folders.set(parent, folder)
    return folder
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
