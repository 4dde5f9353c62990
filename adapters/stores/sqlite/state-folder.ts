import { createHash } from 'node:crypto'
import { appendFileSync, chmodSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { makeFolder } from '../../disk/make-folder.js'
import { unlessGone } from '../../disk/output-files.js'

const ownNames = /^(\.gitignore|lock|setup\.lock|hosts|jobs|jobs\.(db|reserve)|new\.db)(-wal|-shm|-journal)?$/
/** Not `*`, since a person may have given a folder that holds their own files too. */
const ignored = ['/.gitignore', '/hosts/', '/jobs/', '/jobs.db*', '/jobs.reserve', '/lock', '/new.db*']

/** Named for the job's id, or for a digest of it, since a kind may hold any character. */
export function jobFolderOf(folder: string, id: string | number): string {
  const isPlain = /^[\w-]{1,64}$/.test(String(id))
  return join(
    folder,
    'jobs',
    isPlain ? String(id) : createHash('sha256').update(JSON.stringify(id)).digest('hex'),
  )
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

export function makePrivate(folder: string): void {
  makeFolder(folder)
  const { uid, mode } = statSync(folder)
  if (uid !== (process.getuid?.() ?? uid)) throw new Error('it belongs to another user')
  if ((mode & 0o077) === 0) return
  // A folder with other things in it, such as a project, is not ours to close.
  if (!readdirSync(folder).every((name) => ownNames.test(name))) {
    throw new Error('other users can read it, and it holds other files; give a folder of its own')
  }
  chmodSync(folder, 0o700)
}

/** Keeps the logs and the database out of a repository that the folder is in. */
export function hideFromGit(folder: string): void {
  const file = join(folder, '.gitignore')
  const rules = unlessGone(() => readFileSync(file, 'utf8'))?.split(/\r?\n/) ?? []
  const missing = ignored.filter((rule) => !rules.includes(rule))
  if (missing.length > 0) appendFileSync(file, `\n${missing.join('\n')}\n`, { mode: 0o600 })
}
