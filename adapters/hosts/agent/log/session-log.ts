import { resolve } from 'node:path'
import { JobError } from '../../../../actors/index.js'
import { attempt } from '../../../flow/attempt.js'
import { passing, text } from '../../../options/fields.js'
import { check } from '../../../options/schema.js'
import { expandHome } from '../../../options/expand-home.js'
import { lastIndexOf, latestGoal, type NewEntry, type SessionEntry } from './entries.js'
import { inUse, LogFile } from './log-file.js'
import { StoredLog, type LogInStore } from './stored-log.js'
import { noUsage, sumOf, type Usage } from './usage.js'

/** All that has happened in a session. It only grows, and serves one agent at a time. */
export interface SessionLog {
  /** The entries, oldest first. */
  readonly entries: readonly SessionEntry[]
  /** The absolute path of the log's file, if it has one. */
  readonly file: string | undefined
  /** All the tokens used so far, with those of summaries and in-process subagents. */
  readonly usage: Usage
  /** Copies the completed turns and the goal to a new log, which is in memory unless you name a file. */
  fork(file?: string): SessionLog
  /**
   * Opens the log of a subagent, beside this one. With `fork`, it begins as a fork of this one. In memory, a name
   * gives the same log again only if it was opened with `keep`.
   */
  child(name: string, options?: { fork?: boolean; keep?: boolean }): SessionLog
}

/** A JSON Lines file, a log that is open already, or a place in the host's own database. */
export type LogSource = string | SessionLog | LogInStore

/**
 * Opens the log in a file, which need not exist yet, or makes one in memory. A damaged file, or one from a newer
 * version, is refused and left as it is.
 */
export function openSessionLog(file?: string): SessionLog {
  return new WritableLog(file)
}

export class WritableLog implements SessionLog {
  readonly entries: SessionEntry[]
  readonly file: string | undefined
  readonly #file: LogFile | undefined
  readonly #stored: StoredLog | undefined
  readonly #children = new Map<string, WritableLog>()
  #unlock: (() => void) | undefined
  #usage = noUsage
  #counted = 0

  constructor(place: string | LogInStore | undefined) {
    if (typeof place === 'object' && place?.store) this.#stored = new StoredLog(place)
    else if (place !== undefined) {
      check('log file', text, place)
      this.#file = new LogFile(resolve(expandHome(place as string)))
    }
    this.file = this.#file?.path
    this.entries = (this.#file ?? this.#stored)?.entries ?? []
  }

  static from(log: LogSource | undefined): WritableLog {
    return log instanceof WritableLog ? log : new WritableLog(log as string | LogInStore | undefined)
  }

  /** What names it in every run. */
  get key(): string | undefined {
    return this.file ?? this.#stored?.place.id
  }

  get usage(): Usage {
    for (const entry of this.entries.slice(this.#counted)) {
      if ((entry.type === 'reply' || entry.type === 'usage') && entry.usage)
        this.#usage = sumOf(this.#usage, entry.usage)
    }
    this.#counted = this.entries.length
    return { ...this.#usage }
  }

  /** Keeps every other agent out until `release`, or until this process dies. */
  claim(): void {
    if (this.#unlock) throw new JobError('storage-locked', inUse(this.key ?? 'the session log'))
    this.#unlock = (this.#file ?? this.#stored)?.lock() ?? (() => {})
  }

  /** It gives a promise if the entries have yet to be read. */
  load(): Promise<void> | undefined {
    return this.#stored?.load()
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
    this.#stored?.flush().catch(() => {})
  }

  async flush(): Promise<void> {
    this.#file?.flush()
    await this.#stored?.flush()
  }

  fork(file?: string): WritableLog {
    return this.#copyTo(new WritableLog(file))
  }

  child(name: string, { fork = false, keep = false } = {}): WritableLog {
    check(
      'name of a child',
      passing('letters, digits, _ and -', () => /^[\w-]+$/.test(name)),
      name,
    )
    const { place } = this.#stored ?? {}
    const beside = place
      ? { ...place, id: `${place.id}.${name}` }
      : this.file?.replace(/(\.jsonl)?$/, `.${name}.jsonl`)
    const child = this.#children.get(name) ?? new WritableLog(beside)
    if (keep && !beside) this.#children.set(name, child)
    return fork ? this.#copyTo(child) : child
  }

  #copyTo(fork: WritableLog): WritableLog {
    if (fork.entries.length > 0) {
      throw new JobError('invalid-argument', `${fork.key} holds a session already; fork to a new file`)
    }
    fork.claim()
    try {
      for (const entry of forkOf(this.entries)) fork.append(entry)
      fork.#file?.flush()
      return fork
    } finally {
      fork.release()
    }
  }
}

/** A fork has paid for none of what it begins with. */
function* forkOf(entries: readonly SessionEntry[]): Generator<NewEntry> {
  const completed = entries.slice(0, lastIndexOf(entries, 'turn.ended') + 1)
  const lastStep = lastIndexOf(completed, 'step')
  for (const [index, entry] of completed.entries()) {
    if (entry.type === 'usage' || (entry.type === 'data' && entry.private)) continue
    if (entry.type === 'reply') yield { ...entry, usage: undefined }
    else if (entry.type !== 'input' || index < lastStep) yield entry
  }
  const goal = latestGoal(entries)
  if (goal && goal !== latestGoal(completed)) yield goal
}
