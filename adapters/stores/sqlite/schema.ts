// The formats of jobs.db, and how a folder comes to have the current one.
import { accessSync, constants, existsSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { lockFile } from '../../disk/lock-file.js'
import { bytesIn, filesIn } from '../../disk/output-files.js'
import { Connection, damaged, explained, using } from './database.js'

/** 'xjob', in the place where SQLite lets a program mark its files. */
const applicationId = 0x786a6f62
const setUpMs = 10_000

/** The steps from each format to the next. A released step never changes: add one. */
const migrations: ((database: Connection, folder: string) => void)[] = [
  (database) =>
    database.exec(`
      CREATE TABLE state.counters (kind TEXT PRIMARY KEY, last INTEGER NOT NULL) STRICT;
      CREATE TABLE state.jobs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        owner TEXT NOT NULL,
        record TEXT NOT NULL
      ) STRICT;
      CREATE INDEX state.jobs_by_owner ON jobs (owner, number);`),
  (database, folder) => {
    database.exec(`
      ALTER TABLE state.jobs ADD host TEXT NOT NULL DEFAULT '"none"';
      ALTER TABLE state.jobs ADD folder INTEGER;
      ALTER TABLE state.jobs ADD bytes INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE state.jobs ADD finished REAL AS (record ->> '$.finishedAt');
      ALTER TABLE state.jobs ADD reported INTEGER AS (record ->> '$.reported');
      ALTER TABLE state.jobs ADD producer TEXT AS (record -> '$.ticket.producer');
      UPDATE jobs SET folder = number;
      DROP INDEX state.jobs_by_owner;
      CREATE INDEX state.jobs_by_holder ON jobs (owner, host);
      CREATE INDEX state.live_jobs ON jobs (host, producer) WHERE finished IS NULL;
      CREATE INDEX state.logs ON jobs (reported DESC, finished) WHERE finished NOT NULL AND bytes > 0;
      CREATE INDEX state.long_logs ON jobs (reported DESC, finished) WHERE finished NOT NULL AND bytes > 131072;
      CREATE TABLE state.totals (bytes INTEGER NOT NULL) STRICT;
      INSERT INTO totals VALUES (0);
      CREATE TRIGGER state.resized AFTER UPDATE OF bytes ON jobs
        BEGIN UPDATE totals SET bytes = bytes + new.bytes - old.bytes; END;
      CREATE TRIGGER state.removed AFTER DELETE ON jobs WHEN old.bytes > 0
        BEGIN UPDATE totals SET bytes = bytes - old.bytes; END;`)
    for (const number of database.select<number>('number', 'jobs')) {
      const bytes = bytesIn(filesIn(join(folder, 'jobs', String(number), 'output')))
      database.run('UPDATE jobs SET bytes = ? WHERE number = ?', bytes, number)
    }
  },
]

export const currentFormat = migrations.length

export const databaseIn = (folder: string): string => join(folder, 'jobs.db')

/** Opens a folder's database in the current format. It writes nothing to one that it refuses. */
export function openDatabase(folder: string): Connection {
  if (formatOf(folder) < currentFormat) setUp(folder)
  const database = new Connection(databaseIn(folder), 'mode=rw')
  database.exec('PRAGMA state.synchronous = FULL')
  return database
}

/** 0 if there is no database yet. It throws for one that is damaged, or too new. */
export function formatOf(folder: string): number {
  const file = databaseIn(folder)
  if (!existsSync(file)) return 0
  // SQLite would open a read-only file without a word, and fail at the first job.
  accessSync(file, constants.R_OK | constants.W_OK)
  let format: number
  try {
    format = formatInHeader(file)
    if (format <= currentFormat) format = using(Connection.toRead(file), inspect)
  } catch (error) {
    throw explained(error)
  }
  if (format <= currentFormat) return format
  const formats = `its format is ${format}, and this version reads up to ${currentFormat}`
  throw new Error(`it was written by a newer xstate-jobs (${formats}); upgrade, or give another folder`)
}

function setUp(folder: string): void {
  const inUse = `the state folder ${folder} is locked by another host`
  const unlock = lockFile(join(folder, 'lock'), inUse, { waitMs: setUpMs })
  try {
    if (formatOf(folder) === currentFormat) return
    if (existsSync(databaseIn(folder))) upgrade(folder)
    else create(folder)
  } finally {
    unlock()
  }
}

/** The file gets its name only once it is whole, so a host that is killed here leaves nothing to refuse. */
function create(folder: string): void {
  const file = databaseIn(folder)
  if (existsSync(`${file}-wal`) || existsSync(join(folder, 'jobs'))) {
    throw new Error('jobs.db is missing, but jobs or jobs.db-wal is there; restore it or give another folder')
  }
  const draft = join(folder, 'new.db')
  writeFileSync(draft, '', { mode: 0o600 })
  using(new Connection(draft, 'mode=rw'), (database) => {
    database.exec(`PRAGMA state.journal_mode = MEMORY; PRAGMA state.application_id = ${applicationId}`)
    migrate(database, folder)
    database.exec('PRAGMA state.journal_mode = WAL')
  })
  renameSync(draft, file)
}

function upgrade(folder: string): void {
  using(Connection.toRead(databaseIn(folder)), (database) => {
    const verdict = database.pragma('integrity_check(1)')
    if (verdict !== 'ok') throw damaged(verdict)
    for (const column of ['owner', 'record']) database.select(column, 'jobs')
  })
  using(new Connection(databaseIn(folder), 'mode=rw'), (database) => migrate(database, folder))
}

function migrate(database: Connection, folder: string): void {
  database.transaction(() => {
    for (const step of migrations.slice(database.pragma('user_version') as number)) step(database, folder)
    database.exec(`PRAGMA state.user_version = ${currentFormat}`)
  })
}

/**
 * Leaves the write-ahead log alone, which SQLite would apply to a stranger's file or delete beside an empty one. Only
 * SQLite may open the file: closing any other descriptor of it drops the locks of this process's other stores.
 */
function formatInHeader(file: string): number {
  const foreign = new Error('it is not a database of xstate-jobs')
  if (statSync(file).size < 100) throw foreign
  // The pragma keeps SQLite from judging pages that another host may be writing.
  return using(new Connection(file, 'immutable=1', 'PRAGMA writable_schema = ON'), (header) => {
    if (header.pragma('application_id') !== applicationId) throw foreign
    return header.pragma('user_version') as number
  })
}

/** Gives the format, of which the write-ahead log may have a later one, and looks at both ends of the records. */
function inspect(database: Connection): number {
  const format = database.pragma('user_version') as number
  if (format > currentFormat) return format
  for (const end of ['ASC', 'DESC']) database.select('record', `jobs ORDER BY number ${end} LIMIT 1`)
  return format
}
