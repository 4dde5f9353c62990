import { rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type Database from 'libsql'
import { JobError, type JobStore, type PersistentProducer } from '../../../actors/index.js'
import { limit, listOf, text, withMethod } from '../../options/fields.js'
import { check, optional, schemaOf } from '../../options/schema.js'
import { withRoom } from '../../disk/old-logs.js'
import { privateFolders } from '../../disk/private-folders.js'
import { persistentShell } from '../../producers/shell/persistent.js'
import { recordsIn, type Records } from './records.js'
import { closeDatabase, openDatabase } from './schema.js'
import { claimFolder, watchFolder } from './state-folder.js'
import { StoredLogs } from './stored-logs.js'

const retryMs = 250

export interface SqliteStoreOptions {
  /** The producers, beside the shell, whose jobs are re-attached after a restart, such as a remote queue. */
  producers?: readonly PersistentProducer[] | undefined
  /** When the folder holds more output than this, that of finished jobs gives way. Default: 1 GiB. */
  maxTotalLogBytes?: number | undefined
}

const producer = withMethod('reattach', 'producers such as connectRemote() gives')
const schema = schemaOf<SqliteStoreOptions>(
  optional({ producers: listOf('a list', producer), maxTotalLogBytes: limit }),
)

export interface SqliteStore extends JobStore {
  /** The state folder, as an absolute path. */
  readonly folder: string
  /** The owners that have stored jobs. Creating one brings its jobs back, and disposing of it removes them. */
  ownerIds(): string[]
}

/** Opens or makes a state folder, for one registry's `store`. It is locked until that registry is disposed of. */
export function openSqliteStore(folder: string, options: SqliteStoreOptions = {}): SqliteStore {
  check('state folder', text, folder)
  schema.check(options)
  const { producers = [], maxTotalLogBytes = 1024 ** 3 } = options
  const root = resolve(folder)
  // Also if another host holds it.
  privateFolders.add(root)
  const known = [persistentShell, ...producers]
  let unlock: (() => void) | undefined
  let database: Database.Database | undefined
  try {
    unlock = claimFolder(root)
    database = openDatabase(root)
    checkProducers(database, known)
    return storeOver(recordsIn(database), root, known, maxTotalLogBytes, unlock)
  } catch (cause) {
    if (database) closeDatabase(database)
    unlock?.()
    if (cause instanceof JobError) throw cause
    const message = `cannot use the state folder ${root}: ${(cause as Error).message}`
    throw new JobError('storage-failed', message, { cause })
  }
}

/** Such jobs would be written off as lost while their work ran on, out of every later host's reach. */
function checkProducers(database: Database.Database, producers: readonly PersistentProducer[]): void {
  const named = "SELECT DISTINCT record ->> '$.ticket.producer' FROM jobs WHERE json_valid(record)"
  const names = database.prepare(named).pluck().all() as (string | null)[]
  const missing = names.find((name) => name !== null && !producers.some((known) => known.name === name))
  if (!missing) return
  const flags = missing.startsWith('remote:') ? ', or --redis and that --queue to the command line' : ''
  throw new Error(`it has live jobs of ${missing}; give that producer to openSqliteStore${flags}`)
}

function storeOver(
  records: Records,
  root: string,
  producers: readonly PersistentProducer[],
  maxTotalLogBytes: number,
  unlock: () => void,
): SqliteStore {
  let open = true
  let timer: NodeJS.Timeout | undefined
  /** The writes of records that failed, the latest for each job. */
  const owed = new Map<string, () => void>()
  const whyGone = watchFolder(root)
  const logs = new StoredLogs(root, maxTotalLogBytes, whyGone, retryLater)

  // Named for the row, since a kind may hold any character.
  const pathAt = (row: number | undefined, part: string): string => join(root, 'jobs', String(row), part)
  const pathOf = (id: string, part = ''): string => pathAt(records.rowOf(id), part)
  const erase = (path: string): void => {
    if (!whyGone()) rmSync(path, { recursive: true, force: true })
  }

  /** A record that stayed stale would have the next host repeat a notice, or call a finished job lost. */
  function insist(id: string, write: () => void): void {
    try {
      withRoom(root, write)
      owed.delete(id)
    } catch (error) {
      owed.set(id, write)
      retryLater()
      throw error
    }
  }
  function retryLater(): void {
    if (open) timer ??= setTimeout(retry, retryMs).unref()
  }
  function retry(): void {
    timer = undefined
    try {
      for (const [id, write] of owed) insist(id, write)
    } catch {
      // The registry has warned of it, and another try is due.
    }
    logs.retry()
  }

  for (const [row, reported] of records.rows()) logs.find(pathAt(row, 'output'), reported)

  return {
    folder: root,
    lastNumber: records.lastNumber,
    jobsOf: records.jobsOf,
    ownerIds: records.ownerIds,
    whyNotDurable: whyGone,
    add: (job, number) => withRoom(root, () => records.add(job, number)),
    update(job) {
      const finished = job.finishedAt !== undefined
      // Output first, so that no record of an ending is on disk without it.
      if (finished) logs.finish(pathOf(job.id, 'output'), job)
      insist(job.id, () => {
        records.update(job)
        if (finished) erase(pathOf(job.id, 'run'))
      })
      // On a full disk, the keeper's files were the room that it lacked.
      if (finished) logs.finish(pathOf(job.id, 'output'), job)
    },
    remove(id) {
      logs.forget(pathOf(id, 'output'))
      erase(pathOf(id))
      insist(id, () => records.remove(id))
    },
    folderOf: (id) => pathOf(id, 'run'),
    keepOutput: (id, log, onFault) => logs.keep(pathOf(id, 'output'), log, onFault),
    outputOf: (id) => logs.outputOf(pathOf(id, 'output')),
    reattach(id, ticket) {
      const gone = whyGone()
      if (gone) throw new Error(gone)
      const { producer: name } = ticket as { producer: string }
      const producer = producers.find((known) => known.name === name)!
      return producer.reattach(ticket, {
        folder: pathOf(id, 'run'),
        output: logs.outputOf(pathOf(id, 'output')),
      })
    },
    close() {
      if (!open) return
      open = false
      clearTimeout(timer)
      logs.close()
      try {
        records.close()
      } finally {
        unlock()
      }
    },
  }
}
