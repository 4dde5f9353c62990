// The records of a state folder, as one of its hosts sees them. Each row names the host that holds it.
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import type { StoredJob } from '../../../actors/index.js'
import { redact } from '../../credentials/withhold.js'
import { makeFolder } from '../../disk/make-folder.js'
import type { Connection } from './database.js'
import { hasGone } from './hosts.js'
import { jobFolderOf } from './state-folder.js'
import { deferredBy, hasDeferred, withDeferred, type Writer } from './writes.js'

const amongValues = 'IN (SELECT json_quote(value) FROM json_each(?))'

export class Records {
  readonly #database: Connection
  readonly #folder: string

  constructor(
    readonly writer: Writer,
    /** The producers whose jobs this host can re-attach. */
    readonly producers: string[],
    readonly whyGone: () => string | undefined,
  ) {
    this.#database = writer.database
    this.#folder = writer.folder
  }

  lastNumber(kind: string): number {
    return this.#database.select<number>('last', 'counters WHERE kind = ?', kind)[0] ?? 0
  }

  has(id: string): boolean {
    return this.#database.select('1', 'jobs WHERE id = ?', id).length > 0
  }

  ownerIds(): string[] {
    return this.#database.select('owner', "jobs WHERE owner != 'null' GROUP BY owner")
  }

  unheldOwnerIds(): string[] {
    if (this.whyGone()) return []
    this.writer.catchUpWithTheGone()
    const pairs = this.#database.select<[string, string]>(
      'json_array(json(owner), json(host))',
      "jobs WHERE owner != 'null' AND host != ? GROUP BY owner, host",
      this.writer.host,
    )
    return [...new Set(pairs.flatMap(([owner, host]) => (hasGone(this.#folder, host) ? owner : [])))]
  }

  /** A job that came from format 1 keeps its numbered folder, in which a keeper may be at work. */
  folderOf(id: string): string {
    const [number] = this.#database.select<number>('folder', 'jobs WHERE id = ? AND folder NOT NULL', id)
    return jobFolderOf(this.#folder, number ?? id)
  }

  /** The owner's jobs that this host holds. */
  held(ownerId: string | undefined): StoredJob[] {
    const { host, isDeferring } = this.writer
    const from = 'jobs WHERE owner = ? AND host = ? ORDER BY number'
    const stored = this.#database.select<StoredJob>('record', from, ownerId, host)
    if (!isDeferring) return stored
    return withDeferred(stored, deferredBy(this.#folder, host)).filter((job) => job.ownerSession === ownerId)
  }

  /** Takes the owner's jobs from the hosts that have gone. If it cannot, it throws, or they would seem not to exist. */
  claim(ownerId: string | undefined): StoredJob[] {
    // The locks went with a folder that has gone, and say nothing of their hosts.
    if (this.whyGone()) return []
    const { writer } = this
    const stalled = `another host has stalled while it writes to ${this.#folder}; resume or end that host`
    const keptOut = writer.catchUpWithTheGone()
    const holders = this.#database
      .select<string>('host', 'jobs WHERE owner = ? AND host != ? GROUP BY host', ownerId, writer.host)
      .filter((host) => hasGone(this.#folder, host))
    const hasJobs =
      holders.length > 0 || withDeferred([], keptOut).some((job) => job.ownerSession === ownerId)
    if (hasJobs && keptOut.length > 0) throw new Error(stalled)
    // One that has died since the catching up counts as still here.
    const gone = holders.filter((host) => !hasDeferred(this.#folder, host))
    if (gone.length === 0) return []
    const which = `owner = ? AND host ${amongValues} AND (producer IS NULL OR producer ${amongValues})`
    const values = [ownerId, gone, this.producers]
    let jobs: StoredJob[] = []
    const claimed = writer.transaction(() => {
      jobs = this.#database.select('record', `jobs WHERE ${which} ORDER BY number`, ...values)
      this.#database.run(`UPDATE jobs SET host = ? WHERE ${which}`, writer.host, ...values)
    })
    if (!claimed) throw new Error(stalled)
    return jobs
  }

  /** A producer that this host lacks, of a live job that no host holds. */
  missingProducer(): string | undefined {
    const live = 'jobs WHERE finished IS NULL AND producer NOT NULL GROUP BY host, producer'
    return this.#database
      .select<[string, string]>('json_array(json(host), json(producer))', live)
      .find(([host, producer]) => !this.producers.includes(producer) && hasGone(this.#folder, host))?.[1]
  }

  /** False if another host has the id. Making the job's folder decides that, for it needs no lock. */
  add(job: StoredJob, number: number): boolean {
    this.#database.checkOpen()
    const { id } = job
    const write = () => this.writer.write({ type: 'add', id, job: redacted(job), number })
    if (this.whyGone()) {
      write()
      return true
    }
    const folder = jobFolderOf(this.#folder, id)
    if (!makeFolder(folder)) return false
    let added = false
    try {
      // The folder of a job that has been removed is free again, but by then the counter has passed it.
      if (number <= this.lastNumber(job.kind)) return false
      write()
      return (added = true)
    } finally {
      if (!added) rmSync(folder, { recursive: true, force: true })
    }
  }

  update(job: StoredJob): void {
    this.writer.write({ type: 'update', id: job.id, job: redacted(job) })
  }

  /** The files go first, which on a full disk makes room for the write. */
  remove(id: string): void {
    const folder = this.folderOf(id)
    // While the counter may be among the deferred writes, only the folder keeps the id from other hosts.
    const paths = this.writer.isDeferring ? [join(folder, 'output'), join(folder, 'run')] : [folder]
    if (!this.whyGone()) for (const path of paths) rmSync(path, { recursive: true, force: true })
    this.writer.write({ type: 'remove', id })
  }
}

function redacted(job: StoredJob): StoredJob {
  return { ...job, label: redact(job.label) }
}
