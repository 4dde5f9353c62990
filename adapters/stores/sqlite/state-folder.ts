import { chmodSync, mkdirSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { lockFile } from '../../disk/lock-file.js'

const ownNames = /^(lock|jobs|jobs\.db|new\.db)(-wal|-shm|-journal)?$/

/** Makes the folder private and takes its lock. Returns the function that gives the lock back. */
export function claimFolder(folder: string): () => void {
  makePrivate(folder)
  return lockFile(join(folder, 'lock'), `the state folder ${folder} is in use by another host`, {
    keep: true,
  })
}

/** For a folder whose database is open. The function says if it has gone since, even if another has its name. */
export function watchFolder(folder: string): () => string | undefined {
  const identity = (): string | undefined => {
    try {
      // No other file can get the number of one that is open.
      const { dev, ino } = statSync(join(folder, 'jobs.db'), { bigint: true })
      return `${dev}:${ino}`
    } catch {
      return undefined
    }
  }
  const ours = identity()
  return () => (identity() === ours ? undefined : `the state folder ${folder} was deleted or moved`)
}

function makePrivate(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const { uid, mode } = statSync(folder)
  if (uid !== (process.getuid?.() ?? uid)) throw new Error('it belongs to another user')
  if ((mode & 0o077) === 0) return
  // A folder with other things in it, such as a project, is not ours to close.
  if (!readdirSync(folder).every((name) => ownNames.test(name))) {
    throw new Error('other users can read it, and it holds other files; give a folder of its own')
  }
  chmodSync(folder, 0o700)
}
