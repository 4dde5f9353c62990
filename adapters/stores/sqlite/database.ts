// How the store talks to SQLite.
import { existsSync } from 'node:fs'
import Database from 'libsql'
import { uriOf } from '../../disk/lock-file.js'
import { isDiskFull } from '../../disk/old-logs.js'

/** How long to wait for a lock. A host that holds one for longer is taken to be frozen. */
export const patienceMs = 2000

const decoder = new TextDecoder('utf-8', { fatal: true })

/** A file, known to SQL as `state`. */
export class Connection {
  #open = true
  readonly #database = new Database(':memory:')
  readonly #statements = new Map<string, Database.Statement>()

  /** The driver keeps a connection's own file open until its statements are collected. An attached one closes at once. */
  constructor(file: string, options: string, first = '') {
    try {
      this.exec(`PRAGMA busy_timeout = ${patienceMs}; ${first}; ATTACH ${uriOf(file, options)} AS state`)
    } catch (error) {
      this.#database.close()
      throw error
    }
  }

  /** Only a connection that may write removes the write-ahead log that it made, and it would also empty one that it found. */
  static toRead(file: string): Connection {
    return new Connection(file, existsSync(`${file}-wal`) ? 'mode=ro' : 'mode=rw')
  }

  exec(sql: string): void {
    this.#database.exec(sql)
  }

  pragma(name: string): unknown {
    return this.#prepared(`PRAGMA state.${name}`).pluck().all()[0]
  }

  /** Each value is given as JSON, which keeps a NUL or half a character, and has null for no owner. */
  run(sql: string, ...values: unknown[]): void {
    this.#prepared(sql).run(values.map(asJson))
  }

  /** `value` is SQL that gives JSON. It is fetched as bytes, because the driver aborts the process on text that is not UTF-8. */
  select<Value>(value: string, from: string, ...values: unknown[]): Value[] {
    const statement = this.#prepared(`SELECT CAST(${value} AS BLOB) FROM ${from}`).pluck()
    try {
      return statement
        .all(values.map(asJson))
        .map((bytes) => JSON.parse(decoder.decode(bytes as ArrayBuffer)) as Value)
    } catch (cause) {
      throw explained(cause)
    }
  }

  /** `act` may be called twice. */
  transaction(act: () => void): void {
    try {
      this.#commit(act)
    } catch (error) {
      if (!isDiskFull(error)) throw error
      // After this the write-ahead log is written from its beginning again, in room that it already has.
      this.exec('PRAGMA state.wal_checkpoint')
      this.#commit(act)
    }
  }

  checkOpen(): void {
    if (!this.#open) throw new Error('the store is closed')
  }

  close(): void {
    if (!this.#open) return
    this.#open = false
    this.exec('DETACH state')
    this.#database.close()
  }

  #commit(act: () => void): void {
    this.exec('BEGIN IMMEDIATE')
    try {
      act()
      this.exec('COMMIT')
    } finally {
      // A full disk has rolled back already, and a second try would hide the cause.
      if (this.#database.inTransaction) this.exec('ROLLBACK')
    }
  }

  #prepared(sql: string): Database.Statement {
    this.checkOpen()
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql)
    this.#statements.set(sql, statement)
    return statement
  }
}

export function using<Result>(connection: Connection, use: (connection: Connection) => Result): Result {
  try {
    return use(connection)
  } finally {
    connection.close()
  }
}

class Damage extends Error {}

/** For a read that failed. Our queries are sound, so short of a lock or the disk, the fault is in what was read. */
export function explained(error: unknown): unknown {
  const { code = '' } = error as { code?: string }
  const isCutShort = code === 'SQLITE_IOERR_SHORT_READ'
  return /^SQLITE_(BUSY|IOERR|FULL|CANTOPEN|READONLY)/.test(code) && !isCutShort ? error : damaged(error)
}

export function damaged(cause: unknown): Error {
  if (cause instanceof Damage) return cause
  const why = (cause instanceof Error ? cause.message : String(cause)).replaceAll('\n', ' ')
  const message = `jobs.db is corrupt (${why}); it was left as it is, so restore it or give another folder`
  return new Damage(message, { cause })
}

const asJson = (value: unknown): string => JSON.stringify(value ?? null)
