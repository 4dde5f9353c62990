import { resolve } from 'node:path'
import { JobError } from '../../../actors/index.js'
import { attempt } from '../../flow/attempt.js'
import { text } from '../../options/fields.js'
import { check } from '../../options/schema.js'
import { expandHome } from '../../options/expand-home.js'
import { lastIndexOf, latestGoal, type NewEntry, type SessionEntry } from './entries.js'
import { inUse, LogFile } from './log-file.js'

/** All that has happened in a session. It only grows, and serves one agent at a time. */
export interface SessionLog {
  readonly entries: readonly SessionEntry[]
  readonly file: string | undefined
  /** A new log with this one's completed turns and its goal. */
  fork(file?: string): SessionLog
}

/** Reads the file, if there is one. A damaged file, or one from a newer version, is refused and left as it is. */
export function openSessionLog(file?: string): SessionLog {
  return new WritableLog(file)
}

export class WritableLog implements SessionLog {
  readonly entries: SessionEntry[]
  readonly file: string | undefined
  readonly #file: LogFile | undefined
  #unlock: (() => void) | undefined

  constructor(file: string | undefined) {
    if (file !== undefined) check('log file', text, file)
    this.#file = file === undefined ? undefined : new LogFile(resolve(expandHome(file)))
    this.file = this.#file?.path
    this.entries = this.#file?.entries ?? []
  }

  static from(log: string | SessionLog | undefined): WritableLog {
    return log instanceof WritableLog ? log : new WritableLog(log as string | undefined)
  }

  /** Keeps every other agent out until `release`, or until this process dies. */
  claim(): void {
    if (this.#unlock) throw new JobError('storage-locked', inUse(this.file ?? 'the session log'))
    this.#unlock = this.#file?.lock() ?? (() => {})
  }

  release(): void {
    this.#unlock?.()
    this.#unlock = undefined
  }

  /** Never throws for the file's sake, because charts call it. `flush` does, before anything acts on an entry. */
  append(entry: NewEntry): void {
    const line = JSON.stringify({ at: Date.now(), ...entry })
    // Parsed again, so that a session sees now exactly what it would see after a restart.
    this.entries.push(JSON.parse(line) as SessionEntry)
    this.#file?.add(line)
    attempt(() => this.#file?.write())
  }

  flush(): void {
    this.#file?.flush()
  }

  fork(file?: string): WritableLog {
    const fork = new WritableLog(file)
    if (fork.entries.length > 0) {
      throw new JobError('invalid-argument', `${fork.file} holds a session already; fork to a new file`)
    }
    fork.claim()
    try {
      this.#copyTo(fork)
    } finally {
      fork.release()
    }
    return fork
  }

  #copyTo(fork: WritableLog): void {
    const completed = this.entries.slice(0, lastIndexOf(this.entries, 'turn.ended') + 1)
    const lastStep = lastIndexOf(completed, 'step')
    const goal = latestGoal(this.entries)
    for (const [index, entry] of completed.entries()) {
      if (entry.type !== 'input' || index < lastStep) fork.append(entry)
    }
    if (goal && goal !== latestGoal(completed)) fork.append(goal)
    fork.flush()
  }
}
