import type { JobId, JobKind, Json, TerminalSize, TerminalStatus } from './job.js'
import type { OutputLog } from './output.js'
import type { Owner } from './owner.js'

/** A `JobStart` without its `run`. */
export interface JobDeclaration {
  /** The first part of the job's id, such as `bash`. Add your own to `JobKindMap`. */
  kind: JobKind
  /** What a person or a model sees in a list. */
  label: string
  /**
   * A name that can be used in place of the id. It means the live job of that name, or else the last one to finish.
   * The job is refused while its owner can reach a live job of the same name.
   */
  name?: string | undefined
  /** The job's owner. Without one, every caller can reach the job. */
  owner?: Owner | undefined
  /** The most UTF-8 bytes that one answer or notice about this job may give a model. */
  outputLimitBytes?: number | undefined
  /** The size of the terminal that the work runs on, if it has one. */
  terminal?: TerminalSize | undefined
  /** After this long the job is interrupted with the reason `timed out after N ms`. */
  timeoutMs?: number | undefined
  /** For work that began before it became a job: how long ago. `startedAt` and `timeoutMs` count from then. */
  elapsedMs?: number | undefined
  /** How long this job may take to stop, in place of the registry's `stopTimeoutMs`. */
  stopTimeoutMs?: number | undefined
  /** The work must outlive this host, so a registry that has no store refuses it. */
  persist?: boolean | undefined
  /** With `persist`: the work does nothing until `commit`. If its host dies before then, a restored machine starts it. */
  startsAtCommit?: boolean | undefined
  /** Who starts it, for inspectors. `fromJob` and `fromOwner` give their machine and state. */
  startedBy?: string | undefined
}

/** What `run` is given by a registry that has a store. */
export interface StoredRun {
  /** A path at which the producer may make a folder. It goes when the job has ended. */
  folder: string
}

/** What `run` returns: the registry's means of stopping the work, reading it and learning how it ended. */
export interface JobHooks<Data = Json> {
  /** Asks the work to stop. It is synchronous, does not throw, and may be called again. */
  cancel(reason?: string): void
  /** Resolves once the work has ended and its resources are released. It never rejects. */
  done: Promise<JobOutcome<Data>>
  /** Returns all output since the last call. The last call comes as the job ends. */
  readOutput?(): string
  /** The log that the work writes to. The registry ends it with the job, and releases it with the job's record. */
  log?: OutputLog | undefined
  /** Passes text to the work. It throws if the text cannot be taken. */
  input?(text: string, options: { close: boolean }): void
  /** Called when the whole input is `\u0003`, even if there is no `input` hook. It throws if that cannot be taken. */
  pressCtrlC?(): void
  /** Gives the work's terminal another size. It throws if it cannot. */
  resize?(size: TerminalSize): void
  /** For work that is found again: its terminal's size, if that may have changed while no host was watching. */
  terminal?: TerminalSize | undefined
  /**
   * For work that can leave a part of itself running. Call `start` to make that part a job of the same owner, even if
   * the owner is at its limit. Once this job or its owner is ending, `start` throws and runs nothing.
   */
  onSuccession?(start: (successor: Successor) => JobId): void
  /** Whether a process of this machine is part of the work. */
  hasProcess?(pid: number): boolean
  /** Whether a port accepts connections, and was opened for this work. It is asked again until it says yes. */
  hasPort?(port: number): Promise<boolean>
  /** The process of this machine that does the work, if one does just now. */
  pid?(): number | undefined
  /** Offers to outlive the host. A registry that has no store ignores it. */
  persistence?: Persistence | undefined
}

/** Work that goes on from another job's. It has that job's kind, name, owner, output limit and terminal. */
export interface Successor extends Pick<JobDeclaration, 'timeoutMs' | 'elapsedMs' | 'persist'> {
  /** Makes its label from the other job's. */
  label(earlier: string): string
  /** Returns the new job's hooks. */
  run(stored?: StoredRun): JobHooks
}

/**
 * Work dies with its host until `commit`. From then on it keeps its own deadline, as there may be no host to enforce
 * it.
 */
export interface Persistence {
  /** How a later host finds the work. `producer` is the name of the `PersistentProducer` that can. */
  ticket: { readonly producer: string; readonly [key: string]: Json }
  /** Called once the ticket has been stored. */
  commit(): void
  /** The host is shutting down: let go of the work without stopping it. `done` need never resolve. */
  detach(): void
}

/** How the work ended. */
export interface JobOutcome<Data = Json> {
  /** Use `killed` only if the work stopped because it was asked to. */
  status: TerminalStatus
  /** A few words on the ending, such as `exit code: 3`. It reaches inspectors, so keep secrets out. */
  detail?: string | undefined
  /** The result of a job that has neither `log` nor `readOutput`. */
  output?: string | undefined
  /** A result for programs, which is copied as JSON into the job's snapshot. */
  data?: Data | undefined
  /** What the work threw. The machine that invoked the job gets it; no snapshot or store does. */
  error?: unknown
  /** For work that ended while no host was watching. Default: now. */
  finishedAt?: number | undefined
}
