import { closeSync, existsSync, openSync, readSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import Database from 'libsql'

/** 'xjob', in the place where SQLite lets a program mark its files. */
const applicationId = 0x786a6f62

/** The steps from each format to the next. A released step never changes: add one. */
const migrations = [
  `CREATE TABLE state.counters (kind TEXT PRIMARY KEY, last INTEGER NOT NULL) STRICT;
   CREATE TABLE state.jobs (
     number INTEGER PRIMARY KEY AUTOINCREMENT,
     id TEXT NOT NULL UNIQUE,
     owner TEXT NOT NULL,
     record TEXT NOT NULL
   ) STRICT;
   CREATE INDEX state.jobs_by_owner ON jobs (owner, number);`,
]

/** Opens a folder's database in the current format. It writes nothing to one that it cannot read whole. */
export function openDatabase(folder: string): Database.Database {
  const file = join(folder, 'jobs.db')
  if (!existsSync(file)) create(folder, file)
  const version = checkedVersion(file)
  const database = attach(file, 'mode=rw')
  try {
    database.exec('PRAGMA state.journal_mode = WAL; PRAGMA state.synchronous = FULL')
    migrate(database, version)
  } catch (error) {
    closeDatabase(database)
    throw error
  }
  return database
}

/** Only a connection that may write removes the write-ahead log that it made, and it would also empty one that it found. */
export function attachToRead(folder: string): Database.Database {
  const file = join(folder, 'jobs.db')
  return attach(file, existsSync(`${file}-wal`) ? 'mode=ro' : 'mode=rw')
}

export function closeDatabase(database: Database.Database): void {
  if (database.inTransaction) database.exec('ROLLBACK')
  database.exec('DETACH state')
  database.close()
}

/** The driver keeps a connection's own file open until its statements are collected. An attached one closes at once. */
function attach(file: string, options: string): Database.Database {
  const database = new Database(':memory:')
  database.exec(`ATTACH '${pathToFileURL(file).href.replaceAll("'", "''")}?${options}' AS state`)
  return database
}

/** The file gets its name only once it is whole, so a host that is killed here leaves nothing to refuse. */
function create(folder: string, file: string): void {
  if (existsSync(`${file}-wal`) || existsSync(join(folder, 'jobs'))) {
    throw new Error('jobs.db is missing, but jobs or jobs.db-wal is there; restore it or give another folder')
  }
  const draft = join(folder, 'new.db')
  writeFileSync(draft, '', { mode: 0o600 })
  const database = attach(draft, 'mode=rw')
  try {
    database.exec(`PRAGMA state.journal_mode = OFF; PRAGMA state.application_id = ${applicationId}`)
    migrate(database, 0)
    database.exec('PRAGMA state.journal_mode = WAL')
  } finally {
    closeDatabase(database)
  }
  renameSync(draft, file)
}

function migrate(database: Database.Database, version: number): void {
  if (version === migrations.length) return
  const steps = migrations.slice(version).join('\n')
  database.exec(`BEGIN; ${steps} PRAGMA state.user_version = ${migrations.length}; COMMIT`)
}

function checkedVersion(file: string): number {
  const header = headerOf(file)
  if (header.readUInt32BE(68) !== applicationId) throw damaged('it is not a database of xstate-jobs')
  let version = header.readUInt32BE(60)
  try {
    if (version <= migrations.length) version = inspect(file)
  } catch (error) {
    throw damaged((error as Error).message.replaceAll('\n', ' '))
  }
  if (version <= migrations.length) return version
  const formats = `its format is ${version}, and this version reads up to ${migrations.length}`
  throw new Error(`it was written by a newer xstate-jobs (${formats}); upgrade, or give another folder`)
}

function headerOf(file: string): Buffer {
  const header = Buffer.alloc(100)
  // SQLite would open a read-only file without a word, and fail at the first job.
  const fd = openSync(file, 'r+')
  try {
    readSync(fd, header)
    return header
  } finally {
    closeSync(fd)
  }
}

/** Reads the whole database and gives its version, of which the write-ahead log may have a later one. */
function inspect(file: string): number {
  // Where there is no write-ahead log, a reader would make one unless it is told that nothing can change.
  const database = attach(file, existsSync(`${file}-wal`) ? 'mode=ro' : 'immutable=1')
  const column = (sql: string) => database.prepare(sql).pluck().all()
  try {
    const version = column('PRAGMA state.user_version')[0] as number
    if (version > migrations.length) return version
    const [verdict] = column('PRAGMA state.integrity_check(1)')
    if (verdict !== 'ok') throw new Error(String(verdict))
    // As bytes, because the driver aborts the process on text that is not UTF-8.
    const texts = ['owner', 'record'].map((name) => `SELECT CAST(${name} AS BLOB) FROM jobs`)
    const decoder = new TextDecoder('utf-8', { fatal: true })
    for (const text of texts.flatMap(column)) JSON.parse(decoder.decode(text as ArrayBuffer))
    return version
  } finally {
    closeDatabase(database)
  }
}

function damaged(why: string): Error {
  return new Error(`jobs.db is corrupt (${why}); it was left as it is, so restore it or give another folder`)
}
