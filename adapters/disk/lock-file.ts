import { existsSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import Database from 'libsql'
import { JobError } from '../../actors/index.js'
import { attempt } from '../flow/attempt.js'

/**
 * Takes SQLite's lock on an empty database, which the system drops when its holder dies. Returns the function that
 * gives it back. If it is held, also by this process, throws `storage-locked` with the message `inUse`. The
 * file goes with the lock.
 */
export function lockFile(file: string, inUse: string, { waitMs = 100 } = {}): () => void {
  // Closing a descriptor of a file drops the process's locks on it, so one that exists is not opened here.
  if (!existsSync(file)) writeFileSync(file, '', { mode: 0o600 })
  const inode = inodeOf(file)
  const lock = new Database(file)
  try {
    // Without a short wait, two hosts that start together could each make the other give up.
    lock.exec(`PRAGMA busy_timeout = ${waitMs}; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE`)
  } catch (cause) {
    lock.close()
    if (isBusy(cause)) {
      throw new JobError('storage-locked', inUse, { cause })
    }
    if (inodeOf(file) === inode) throw cause
    return lockFile(file, inUse, { waitMs })
  }
  // The last holder removed the file meanwhile, and a lock on that one keeps nobody out.
  if (inode === undefined || inodeOf(file) !== inode) {
    lock.close()
    return lockFile(file, inUse, { waitMs })
  }
  return () => {
    if (inodeOf(file) === inode) attempt(() => rmSync(file))
    lock.close()
  }
}

/** Whether a process, this one included, holds the lock. It makes no file. */
export function isLocked(file: string): boolean {
  const probe = new Database(':memory:')
  try {
    probe.exec(`PRAGMA busy_timeout = 0; ATTACH ${uriOf(file, 'mode=ro')} AS probed`)
    return false
  } catch (error) {
    if (isBusy(error)) return true
    if (existsSync(file)) throw error
    return false
  } finally {
    probe.close()
  }
}

export const isBusy = (error: unknown): boolean =>
  String((error as { code?: string }).code).startsWith('SQLITE_BUSY')

/** As a string in SQL. */
export const uriOf = (file: string, options: string): string =>
  `'${pathToFileURL(file).href.replaceAll("'", "''")}?${options}'`

const inodeOf = (file: string): number | undefined => attempt(() => statSync(file).ino)
