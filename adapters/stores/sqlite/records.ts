import type Database from 'libsql'
import type { StoredJob } from '../../../actors/index.js'
import { redact } from '../../credentials/withhold.js'
import { closeDatabase } from './schema.js'

export type Records = ReturnType<typeof recordsIn>

/** All that the store asks of its database. */
export function recordsIn(database: Database.Database) {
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
  const byEnding = query<string>(
    `SELECT json_array(number, record -> '$.reported') FROM jobs
     ORDER BY record ->> '$.finishedAt' NULLS LAST, number`,
  )

  return {
    lastNumber: (kind: string) => lastNumber(kind)[0] ?? 0,
    jobsOf: (ownerId: string | undefined) =>
      records(ownerId).map((record) => JSON.parse(record) as StoredJob),
    ownerIds: () => owners().map((owner) => JSON.parse(owner) as string),
    rowOf: (id: string) => rowNumber(id)[0],
    /** In the order in which the jobs finished. */
    rows: () => byEnding().map((row) => JSON.parse(row) as [row: number, reported: boolean]),
    add(job: StoredJob, number: number): void {
      begin()
      try {
        setLastNumber(job.kind, number)
        insert(job.id, job.ownerSession, redacted(job))
        commit()
      } finally {
        // A full disk has rolled back already, and a second try would hide the cause.
        if (database.inTransaction) rollBack()
      }
    },
    update: (job: StoredJob) => void update(redacted(job), job.id),
    remove: (id: string) => void remove(id),
    close(): void {
      open = false
      closeDatabase(database)
    },
  }
}

function redacted(job: StoredJob): StoredJob {
  return { ...job, label: redact(job.label) }
}
