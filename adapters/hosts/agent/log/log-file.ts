import { closeSync, existsSync, fchmodSync, fdatasyncSync, fstatSync, ftruncateSync } from 'node:fs'
import { openSync, readFileSync, realpathSync, statSync, writeSync } from 'node:fs'
import { dirname } from 'node:path'
import * as z from 'zod'
import { JobError } from '../../../../actors/index.js'
import { makeFolder } from '../../../disk/make-folder.js'
import { attempt } from '../../../flow/attempt.js'
import { lockFile } from '../../../disk/lock-file.js'
import { messageOf } from '../../../text/wording.js'
import { entrySchema, type SessionEntry } from './entries.js'

const header = { format: 'xstate-jobs/session', version: 1 }
const headerLine = `${JSON.stringify(header)}\n`

export const inUse = (log: string): string =>
  `${log} is in use by another agent; close that one, or give each a log of its own`

/** A session log as JSON Lines. Opening only reads: the file is made or mended by the first write. */
export class LogFile {
  readonly entries: SessionEntry[] = []
  #unwritten = Buffer.alloc(0)
  #unsynced = false
  /** What the first new line needs before it: the header, or a missing newline. */
  #lead = ''
  #tornAt: number | undefined
  #size = 0

  constructor(readonly path: string) {
    this.#read()
  }

  /** Returns the function that unlocks it. What another agent has added since the file was opened is read. */
  lock(): () => void {
    const { path } = this
    const unlock = this.#failing('locked', () => {
      makeFolder(dirname(path))
      return lockFile(`${existsSync(path) ? realpathSync(path) : path}.lock`, inUse(path))
    })
    try {
      if (this.#unwritten.length === 0 && (attempt(() => statSync(path).size) ?? 0) > this.#size) this.#read()
      return unlock
    } catch (error) {
      unlock()
      throw error
    }
  }

  add(line: string): void {
    this.#unwritten = Buffer.concat([this.#unwritten, Buffer.from(`${this.#lead}${line}\n`)])
    this.#lead = ''
  }

  /** What a failed write leaves over is written by the next one. */
  write(): void {
    if (this.#unwritten.length > 0) this.#appending((fd) => this.#writeTo(fd))
  }

  /** Once this returns, the entries outlast a power cut. */
  flush(): void {
    this.write()
    if (this.#unsynced) this.#appending(fdatasyncSync)
    this.#unsynced = false
  }

  #read(): void {
    const { path } = this
    const bytes = this.#failing('read', () => (existsSync(path) ? readFileSync(path) : Buffer.alloc(0)))
    const text = new TextDecoder().decode(bytes)
    const end = text.lastIndexOf('\n') + 1
    const [lines, rest] = [text.slice(0, end), text.slice(end)]
    // A crash can tear the last line. Only the start of our own header may stand for a whole file.
    const torn = rest !== '' && parse(rest) === undefined && (!isBlank(lines) || headerLine.startsWith(rest))
    const whole = torn ? lines : text
    for (const entry of this.#entriesOf(whole.split('\n')).slice(this.entries.length))
      this.entries.push(entry)
    this.#lead = isBlank(whole) ? headerLine : whole.endsWith('\n') ? '' : '\n'
    this.#tornAt = torn ? bytes.lastIndexOf('\n') + 1 : undefined
    this.#size = bytes.length
  }

  #appending(work: (fd: number) => void): void {
    this.#failing('written', () => {
      const fd = openSync(this.path, 'a', 0o600)
      try {
        work(fd)
      } finally {
        closeSync(fd)
      }
    })
  }

  #writeTo(fd: number): void {
    const stats = fstatSync(fd)
    // The lock keeps out agents, and not an editor.
    if (stats.size !== this.#size) throw new Error('something else has changed it')
    // A file that was copied or touched has the umask's mode. Not every file system lets it be changed.
    if (stats.isFile() && stats.mode & 0o077) attempt(() => fchmodSync(fd, 0o600))
    this.#unsynced = true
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

  #entriesOf(lines: string[]): SessionEntry[] {
    const first = lines.findIndex((line) => !isBlank(line))
    if (first === -1) return []
    const { format, version } = (parse(lines[first]!) ?? {}) as Partial<typeof header>
    if (format !== header.format) throw this.#refusal('is not a session log; give another path')
    if (typeof version !== 'number') throw this.#refusal('is damaged: its format version is not a number')
    if (version !== header.version) {
      throw this.#refusal(`has format version ${version}, which needs a newer xstate-jobs`)
    }
    return lines.flatMap((line, index) => {
      if (index <= first || isBlank(line)) return []
      const entry = parse(line)
      const { error } = entrySchema.safeParse(entry)
      if (!error) return [entry as SessionEntry]
      const why = entry === undefined ? 'it is not JSON' : z.prettifyError(error)
      throw this.#refusal(`is damaged at line ${index + 1}: ${why}`)
    })
  }

  #failing<Result>(verb: string, work: () => Result): Result {
    try {
      return work()
    } catch (cause) {
      if (cause instanceof JobError) throw cause
      throw this.#refusal(`cannot be ${verb}: ${messageOf(cause)}`, { cause })
    }
  }

  #refusal(why: string, options?: ErrorOptions): JobError {
    return new JobError('storage-failed', `${this.path} ${why}`, options)
  }
}

const isBlank = (text: string): boolean => text.trim() === ''

const parse = (line: string): unknown => attempt((): unknown => JSON.parse(line))
