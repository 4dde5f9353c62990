// SQLite has one writer at a time, and a host can be frozen while it is that one. The others then defer their writes
// to files of their own. Such a file goes into the database later, by its host or by whoever finds that host gone.
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs'
import type { StoredJob } from '../../../actors/index.js'
import { isBusy } from '../../disk/lock-file.js'
import { unlessGone } from '../../disk/output-files.js'
import { attempt } from '../../flow/attempt.js'
import { patienceMs, type Connection } from './database.js'
import { hasGone, hostFile, hostsWith } from './hosts.js'
import { withReserve } from './reserve.js'
import { jobFolderOf } from './state-folder.js'

/** A series of these can be applied twice, to the same effect. */
export type Write = { id: string } & (
  | { type: 'add'; job: StoredJob; number: number }
  | { type: 'update'; job: StoredJob }
  | { type: 'resize'; bytes: number }
  | { type: 'remove' }
)

export class Writer {
  /** The last try for the lock failed, so the next does not wait. */
  #isBlocked = false
  isDeferring = false

  constructor(
    readonly database: Connection,
    readonly folder: string,
    readonly host: string,
    readonly retryLater: () => void,
  ) {}

  /** When it returns, the write outlasts this host. */
  write(write: Write): void {
    this.database.checkOpen()
    if (this.transaction(() => apply(this.database, this.host, write))) return
    // A new line first, as a write that failed may have left half of one.
    const line = `\n${JSON.stringify(write)}`
    this.isDeferring = true
    this.retryLater()
    const file = hostFile(this.folder, this.host, '.deferred')
    withReserve(this.folder, () => appendFileSync(file, line, { mode: 0o600, flush: true }))
  }

  /** Comes after all that this host has deferred. Says whether the lock could be had. */
  transaction(act: () => void): boolean {
    return this.catchUp() && this.#locked(act)
  }

  /** Says whether the database has all of this host's writes. */
  catchUp(): boolean {
    if (this.isDeferring && this.#takeIn(this.host)) this.isDeferring = false
    if (this.isDeferring) this.retryLater()
    return !this.isDeferring
  }

  /** Puts the writes of the hosts that have gone into the database. Gives those that a frozen host keeps out. */
  catchUpWithTheGone(): Write[] {
    const { folder } = this
    return hostsWith(folder, '.deferred')
      .filter((host) => hasGone(folder, host) && !this.#takeIn(host))
      .flatMap((host) => deferredBy(folder, host))
  }

  #takeIn(host: string): boolean {
    let writes: Write[] = []
    const taken = this.#locked(() => {
      // Under the lock: a host's jobs are claimed only once its file has gone, so these cannot undo later writes.
      writes = deferredBy(this.folder, host)
      for (const write of writes) apply(this.database, host, write)
    })
    if (!taken) return false
    for (const { type, id } of writes) {
      if (type === 'remove') rmSync(jobFolderOf(this.folder, id), { recursive: true, force: true })
    }
    rmSync(hostFile(this.folder, host, '.deferred'), { force: true })
    return true
  }

  #locked(act: () => void): boolean {
    const wasBlocked = this.#isBlocked
    if (wasBlocked) this.database.exec('PRAGMA busy_timeout = 0')
    try {
      withReserve(this.folder, () => this.database.transaction(act))
      this.#isBlocked = false
    } catch (error) {
      if (!isBusy(error)) throw error
      this.#isBlocked = true
    } finally {
      if (wasBlocked) this.database.exec(`PRAGMA busy_timeout = ${patienceMs}`)
    }
    return !this.#isBlocked
  }
}

export const hasDeferred = (folder: string, host: string): boolean =>
  existsSync(hostFile(folder, host, '.deferred'))

export function deferredBy(folder: string, host: string): Write[] {
  const text = unlessGone(() => readFileSync(hostFile(folder, host, '.deferred'), 'utf8')) ?? ''
  return text.split('\n').flatMap((line) => attempt(() => JSON.parse(line) as Write) ?? [])
}

/** The records as they will be once the writes are applied. It may add some of other owners. */
export function withDeferred(stored: StoredJob[], writes: Write[]): StoredJob[] {
  const jobs = new Map(stored.map((job) => [job.id, job]))
  for (const write of writes) {
    if (write.type === 'remove') jobs.delete(write.id)
    else if (write.type !== 'resize') jobs.set(write.id, write.job)
  }
  return [...jobs.values()]
}

function apply(database: Connection, host: string, write: Write): void {
  const { id } = write
  switch (write.type) {
    case 'add': {
      const { job, number } = write
      const count =
        'INSERT INTO counters VALUES (?, ?) ON CONFLICT DO UPDATE SET last = max(last, excluded.last)'
      database.run(count, job.kind, number)
      const insert = 'INSERT OR IGNORE INTO jobs (id, owner, host, record) VALUES (?, ?, ?, ?)'
      return database.run(insert, id, job.ownerSession, host, job)
    }
    case 'update': {
      const update = 'UPDATE jobs SET record = ?, owner = ? WHERE id = ? AND host = ?'
      return database.run(update, write.job, write.job.ownerSession, id, host)
    }
    case 'resize':
      return database.run('UPDATE jobs SET bytes = ? WHERE id = ?', write.bytes, id)
    case 'remove':
      return database.run('DELETE FROM jobs WHERE id = ? AND host = ?', id, host)
  }
}
