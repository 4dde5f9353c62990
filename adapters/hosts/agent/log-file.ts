import { closeSync, existsSync, fstatSync, ftruncateSync, mkdirSync } from 'node:fs'
import { openSync, readFileSync, writeSync } from 'node:fs'
import { dirname } from 'node:path'
import * as z from 'zod'
import { JobError } from '../../../actors/index.js'
import { attempt } from '../../attempt.js'
import { messageOf } from '../../text.js'
import { entrySchema, type SessionEntry } from './entries.js'

const header = { format: 'xstate-jobs/session', version: 1 }
const headerLine = `${JSON.stringify(header)}\n`

/** A session log as JSON Lines. Opening only reads: the file is made or mended by the first write. */
export class LogFile {
  readonly entries: SessionEntry[]
  #unwritten = Buffer.alloc(0)
  /** What the first new line needs before it: the header, or a missing newline. */
  #lead: string
  #tornAt: number | undefined
  #size: number

  constructor(readonly path: string) {
    const bytes = this.#failing('read', () => (existsSync(path) ? readFileSync(path) : Buffer.alloc(0)))
    const text = bytes.toString()
    const end = text.lastIndexOf('\n') + 1
    const rest = text.slice(end)
    // A crash can tear the last line. Only the start of our own header may stand for a whole file.
    const torn = rest !== '' && parse(rest) === undefined && (end > 0 || headerLine.startsWith(rest))
    const whole = torn ? text.slice(0, end) : text
    this.entries = whole ? this.#entriesOf(whole.split('\n')) : []
    this.#lead = !whole ? headerLine : whole.endsWith('\n') ? '' : '\n'
    this.#tornAt = torn ? bytes.lastIndexOf('\n') + 1 : undefined
    this.#size = bytes.length
  }

  add(line: string): void {
    this.#unwritten = Buffer.concat([this.#unwritten, Buffer.from(`${this.#lead}${line}\n`)])
    this.#lead = ''
  }

  /** What a failed write leaves over is written by the next one. */
  flush(): void {
    if (this.#unwritten.length === 0) return
    this.#failing('written', () => {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 })
      const fd = openSync(this.path, 'a', 0o600)
      try {
        this.#writeTo(fd)
      } finally {
        closeSync(fd)
      }
    })
  }

  #writeTo(fd: number): void {
    // Two sessions in one file would part calls from their results, and no model would take it again.
    if (fstatSync(fd).size !== this.#size) {
      throw new Error('something else has changed it; give each running agent a log of its own')
    }
    if (this.#tornAt !== undefined) {
      ftruncateSync(fd, this.#tornAt)
      this.#size = this.#tornAt
      this.#tornAt = undefined
    }
    while (this.#unwritten.length > 0) {
      const written = writeSync(fd, this.#unwritten)
      this.#size += written
      this.#unwritten = this.#unwritten.subarray(written)
    }
  }

  #entriesOf([first = '', ...lines]: string[]): SessionEntry[] {
    const { format, version } = (parse(first) ?? {}) as Partial<typeof header>
    if (format !== header.format) throw this.#refusal('is not a session log; give another path')
    if (version !== header.version) {
      throw this.#refusal(`has format version ${version}, which needs a newer xstate-jobs`)
    }
    return lines.flatMap((line, index) => {
      if (line.trim() === '') return []
      const entry = parse(line)
      const { error } = entrySchema.safeParse(entry)
      if (!error) return [entry as SessionEntry]
      const why = entry === undefined ? 'it is not JSON' : z.prettifyError(error)
      throw this.#refusal(`is damaged at line ${index + 2}: ${why}`)
    })
  }

  #failing<Result>(verb: string, work: () => Result): Result {
    try {
      return work()
    } catch (cause) {
      throw this.#refusal(`cannot be ${verb}: ${messageOf(cause)}`, { cause })
    }
  }

  #refusal(why: string, options?: ErrorOptions): JobError {
    return new JobError('storage-failed', `${this.path} ${why}`, options)
  }
}

const parse = (line: string): unknown => attempt((): unknown => JSON.parse(line))
