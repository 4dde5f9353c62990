import { rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type Database from 'libsql'
import { JobError, type JobStore, type PersistentProducer, type StoredJob } from '../../../actors/index.js'
import { checkText } from '../../checks.js'
import { mirror, outputIn } from '../../output-files.js'
import { persistentShell } from '../../producers/shell/persistent.js'
import { closeDatabase, openDatabase } from './schema.js'
import { claimFolder } from './state-folder.js'

export interface SqliteStoreOptions {
  /** The producers, beside the shell, whose jobs are re-attached after a restart, such as a remote queue. */
  producers?: readonly PersistentProducer[] | undefined
}

export interface SqliteStore extends JobStore {
  /** The owners that have stored jobs. Creating one brings its jobs back, and disposing of it removes them. */
  ownerIds(): string[]
}

/** Opens or makes a state folder, for one registry's `store`. It is locked until that registry is disposed of. */
export function openSqliteStore(folder: string, { producers = [] }: SqliteStoreOptions = {}): SqliteStore {
  checkText('state folder', folder)
  const root = resolve(folder)
  const known = [persistentShell, ...producers]
  let unlock: (() => void) | undefined
  let database: Database.Database | undefined
  try {
    unlock = claimFolder(root)
    database = openDatabase(root)
    checkProducers(database, known)
    return storeOver(database, root, known, unlock)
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
  database: Database.Database,
  root: string,
  producers: readonly PersistentProducer[],
  unlock: () => void,
): SqliteStore {
  let open = true
  // Every text is stored as JSON, which keeps a NUL or half a character, and has null for no owner.
  const query = <Value>(sql: string) => {
    const statement = database.prepare(sql)
    return (...values: unknown[]): Value[] => {
      if (!open) throw new Error('the store is closed')
      const parameters = values.map((value) => JSON.stringify(value ?? null))
      if (sql.startsWith('SELECT')) return statement.pluck().all(parameters) as Value[]
      statement.run(parameters)
      return []
    }
  }
  const [begin, commit, rollBack] = [query('BEGIN'), query('COMMIT'), query('ROLLBACK')]
  const lastNumber = query<number>('SELECT last FROM counters WHERE kind = ?')
  const setLastNumber = query('REPLACE INTO counters (kind, last) VALUES (?, ?)')
  const insert = query('INSERT INTO jobs (id, owner, record) VALUES (?, ?, ?)')
  const update = query('UPDATE jobs SET record = ? WHERE id = ?')
  const remove = query('DELETE FROM jobs WHERE id = ?')
  const records = query<string>('SELECT record FROM jobs WHERE owner = ? ORDER BY number')
  const owners = query<string>("SELECT DISTINCT owner FROM jobs WHERE owner != 'null'")
  const rowNumber = query<number>('SELECT number FROM jobs WHERE id = ?')

  // Named for the row, since a kind may hold any character.
  const pathOf = (id: string, part = ''): string => join(root, 'jobs', String(rowNumber(id)[0]), part)
  const erase = (path: string): void => rmSync(path, { recursive: true, force: true })

  return {
    lastNumber: (kind) => lastNumber(kind)[0] ?? 0,
    jobsOf: (ownerId) => records(ownerId).map((record) => JSON.parse(record) as StoredJob),
    ownerIds: () => owners().map((owner) => JSON.parse(owner) as string),
    add(job, number) {
      begin()
      try {
        setLastNumber(job.kind, number)
        insert(job.id, job.ownerSession, job)
        commit()
      } finally {
        // A full disk has rolled back already, and a second try would hide the cause.
        if (database.inTransaction) rollBack()
      }
    },
    update(job) {
      update(job, job.id)
      if (job.finishedAt !== undefined) erase(pathOf(job.id, 'run'))
    },
    remove(id) {
      erase(pathOf(id))
      remove(id)
    },
    folderOf: (id) => pathOf(id, 'run'),
    keepOutput: (id, log, onFault) => mirror(log, pathOf(id, 'output'), onFault),
    outputOf: (id) => outputIn(pathOf(id, 'output')),
    reattach(id, ticket) {
      const { producer: name } = ticket as { producer: string }
      const producer = producers.find((known) => known.name === name)!
      return producer.reattach(ticket, { folder: pathOf(id, 'run'), output: outputIn(pathOf(id, 'output')) })
    },
    close() {
      if (!open) return
      open = false
      try {
        closeDatabase(database)
      } finally {
        unlock()
      }
    },
  }
}
