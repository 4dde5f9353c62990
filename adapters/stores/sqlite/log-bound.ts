// The one bound on a state folder's output. Sizes are in the database, so any host can make any old log give way.
import { join } from 'node:path'
import { deviceOf, oldLogs, reasonAtBound, type OldLog } from '../../disk/old-logs.js'
import { bytesIn, filesIn } from '../../disk/output-files.js'
import { cutOut } from '../../disk/output-mirror.js'
import { attempt } from '../../flow/attempt.js'
import { hasGone } from './hosts.js'
import type { Records } from './records.js'

/** What is left of a log that gives way. At first it is as much as a shell job keeps in memory. */
const ends = { headBytes: 32 * 1024, tailBytes: 96 * 1024 }
const nothing = { headBytes: 0, tailBytes: 0 }

type Remainder = typeof ends
type Row = [id: string, bytes: number, reported: number, host: string]

/** Among this process's old logs, it stands for all of the folder's. */
export class LogBound implements OldLog {
  readonly device: number
  #open = true

  constructor(
    readonly records: Records,
    readonly maxTotalBytes: number,
  ) {
    this.device = deviceOf(records.writer.folder)
    oldLogs.add(this)
  }

  get reported(): boolean {
    return attempt(() => this.#inTurn(ends).next().value?.[2]) === 1
  }

  giveWay(reason: string): void {
    // With nothing left to give, it stays out of the search for room that is under way.
    if (attempt(() => this.#cutNext(reason))) oldLogs.add(this)
    else queueMicrotask(() => this.#open && oldLogs.add(this))
  }

  /** Tells every host the size of a log. */
  state(id: string, bytes: number): void {
    this.records.writer.write({ type: 'resize', id, bytes })
  }

  /** Middles go first, and beginnings and ends only when no middle is left. A live job's output is never taken. */
  keep(): void {
    let excess = this.records.writer.database.select<number>('bytes', 'totals')[0]! - this.maxTotalBytes
    for (const remainder of [ends, nothing]) {
      if (excess <= 0) return
      for (const [id, bytes] of this.#inTurn(remainder)) {
        excess -= bytes - this.#cut(id, remainder, reasonAtBound(this.maxTotalBytes)).after
        if (excess <= 0) return
      }
    }
  }

  close(): void {
    this.#open = false
    oldLogs.delete(this)
  }

  #cutNext(reason: string): boolean {
    for (const [id] of this.#inTurn(ends)) {
      const { before, after } = this.#cut(id, ends, reason)
      if (after < before) return true
    }
    return false
  }

  /** The logs that hold more than this: reported ones first, the oldest first, and last those that died with a host. */
  *#inTurn({ headBytes, tailBytes }: Remainder): Generator<Row, undefined> {
    const { database, folder } = this.records.writer
    if (this.records.whyGone()) return
    // In the text, so that SQLite can choose the index that was made for this size.
    const larger = `bytes > ${headBytes + tailBytes}`
    const rows = (from: string, ...values: unknown[]) =>
      database.select<Row>('json_array(json(id), bytes, reported, json(host))', from, ...values)
    const next = `jobs WHERE finished NOT NULL AND ${larger} AND id ->> '$' NOT IN (SELECT value FROM json_each(?))
      ORDER BY reported DESC, finished, number LIMIT 1`
    // A log whose new size could not be written would otherwise come again.
    const tried: string[] = []
    for (let row; (row = rows(next, tried)[0]); tried.push(row[0])) yield row
    const unfinished = rows(`jobs WHERE finished IS NULL AND producer IS NULL AND ${larger}`)
    yield* unfinished.filter(([, , , host]) => hasGone(folder, host))
  }

  /** Gives the log's size as the files have it. */
  #cut(id: string, { headBytes, tailBytes }: Remainder, reason: string): { before: number; after: number } {
    const folder = join(this.records.folderOf(id), 'output')
    const files = filesIn(folder)
    const to = (files.at(-1)?.to ?? 0) - tailBytes
    // The write that needed the room must not fail for either. The next log gives way instead.
    if (headBytes < to) attempt(() => cutOut(folder, { from: headBytes, to, reason }))
    const after = bytesIn(filesIn(folder))
    attempt(() => this.state(id, after))
    return { before: bytesIn(files), after }
  }
}
