import type { AnyActorRef } from 'xstate'
import type { JobId, JobSnapshot, Json, TerminalSize } from './job.js'
import type { Endings, NoticeOptions, Notices } from './notices.js'
import type { ForegroundOptions, OwnerOptions } from './options.js'
import type * as Output from './output.js'
import type { JobChange, JobDoneListener, JobScope, JobsChangedListener, Owner, Undo } from './owner.js'
import type { JobDeclaration, JobHooks, StoredRun } from './producer.js'

/** A declaration of work. The producer owns its resources; the registry owns identity, access and lifecycle. */
export interface JobStart<Data = Json> extends JobDeclaration {
  /** Begins the work. Called once, synchronously, after admission. If it throws, it must leave nothing behind. */
  run(stored?: StoredRun, self?: RunningJob): JobHooks<Data>
}

export interface RunningJob {
  /**
   * The registry as this job sees it: the owners that it creates are the job's own. They are disposed of when the
   * job is asked to stop or its work ends, and the job settles after them.
   */
  readonly jobs: JobRegistry
}

/** A job that was promoted, and is live, or one that ended in the foreground and must be kept or released. */
export interface ForegroundJob {
  /** Its `id` can be given to `read`, `peek` and the like. */
  readonly snapshot: JobSnapshot
  /** Set if output was lost to an error, such as a full disk. */
  readonly warning: string | undefined
  /** Keeps a finished job's output under an id `output-N`, until eight later ones have been kept. */
  keep(this: void): JobId
  /** Drops a finished job, unless it was kept. */
  release(this: void): void
}

/** One job, as `jobs.hold()` gives it. Its output can be read until `release`, even if the record is dropped. */
export interface HeldJob {
  readonly owner: Owner | undefined
  /** The `fromJob` or `fromOwner` actor that started the job or made its owner, while that actor exists. */
  starter(this: void): AnyActorRef | undefined
  get(this: void): JobSnapshot
  peek(this: void, options?: Output.PeekOptions): Output.JobPeek
  peekBytes(
    this: void,
    options?: Omit<Output.PeekOptions, 'tailLines'>,
  ): { bytes: Uint8Array; offset: number }
  /** Resolves when the job may have written more, when it is no longer live, or when the signal aborts. */
  changed(this: void, signal?: AbortSignal): Promise<void>
  release(this: void): void
}

/** A list of jobs as a store, for `useSyncExternalStore` and `useSelector`. */
export interface JobsView {
  /** The same array, and the same object for each job, until it changes. */
  getSnapshot(this: void): readonly Readonly<JobSnapshot>[]
  subscribe(
    this: void,
    listener: ViewListener | { next?: ViewListener | undefined },
  ): Undo & { unsubscribe: Undo }
}

type ViewListener = (jobs: readonly Readonly<JobSnapshot>[]) => void

export type StopResult = 'requested' | 'already-finished'

/**
 * The synchronous API of the registry actor. Every method may be called from a listener, `run` or `cancel`.
 *
 * `caller` decides access. A handle reaches the jobs that it started until its disposal ends, the current handle
 * of an id also reaches its predecessors' jobs, and everyone reaches unowned jobs.
 */
export interface JobRegistry extends AsyncDisposable {
  /** The option of that name, or its default. */
  readonly maxConcurrentJobsPerOwner: number
  /** The time on the registry's clock, from which to work out a job's age. */
  now(this: void): number
  /** Admits the job and runs it, or throws a `JobError`. A refusal runs nothing and uses no id. Nothing queues. */
  start(this: void, job: JobStart<unknown>): JobId
  /** Runs a job that has no slot, lasting id, list row or notice, and resolves when it ends or is promoted. */
  runInForeground(this: void, job: JobStart<unknown>, options?: ForegroundOptions): Promise<ForegroundJob>
  /** The caller's jobs and the unowned ones, in start order. */
  list(this: void, caller?: Owner): JobSnapshot[]
  /** The same jobs as `list`, as a store that a UI can subscribe to. */
  view(this: void, caller?: Owner): JobsView
  get(this: void, id: JobId, caller?: Owner): JobSnapshot
  /**
   * What a streaming job wrote since the last `read`. Any other job reads as empty while it is live, and then as
   * its final output every time. Reading a finished job reports it.
   */
  read(this: void, id: JobId, caller?: Owner, options?: Output.ReadOptions): Output.JobRead
  /**
   * Resolves when the job ends, which reports it, or with the live snapshot after `timeoutMs`. It never cancels.
   * An abort rejects only while the job is live.
   */
  wait(this: void, id: JobId, timeoutMs: number, caller?: Owner, signal?: AbortSignal): Promise<JobSnapshot>
  /** Cancels the job and reports it. If `cancel` throws, the caller gets the error and nothing changes. */
  kill(this: void, id: JobId, caller?: Owner, reason?: string): StopResult
  /** A `kill` that the owner is still told about. The reason becomes part of the job's detail. */
  interrupt(this: void, id: JobId, caller?: Owner, reason?: string): StopResult
  /** Marks an ending reported. A live job has no ending yet, and stays as it is. */
  acknowledge(this: void, id: JobId, caller?: Owner): void
  /** Passes text to a live job whose producer accepts it. */
  input(this: void, id: JobId, text: string, caller?: Owner, options?: { close?: boolean | undefined }): void
  /** Whether the job is live, and was started with its input open. */
  takesInput(this: void, id: JobId, caller?: Owner): boolean
  /** Gives a live job's terminal another size, which its snapshot then has. */
  resize(this: void, id: JobId, size: TerminalSize, caller?: Owner): void
  /** Whether a process is part of a job. Undefined if the job is live and its producer cannot tell. */
  hasProcess(this: void, id: JobId, pid: number, caller?: Owner): boolean | undefined
  /** The process that does a live job's work on this machine, if it has one and that has begun. */
  pidOf(this: void, id: JobId, caller?: Owner): number | undefined
  /** For ids from an earlier life, such as those in a resumed conversation: numbering goes on after them. */
  reserveIds(this: void, ids: Iterable<JobId>): void

  /** Part of the output. Like the four methods below, it does not move `read`'s cursor or mark an ending reported. */
  peek(this: void, id: JobId, caller?: Owner, options?: Output.PeekOptions): Output.JobPeek
  /** The bytes as they were written, from the first kept one at or after `offset`. */
  peekBytes(
    this: void,
    id: JobId,
    caller?: Owner,
    options?: Omit<Output.PeekOptions, 'tailLines'>,
  ): { bytes: Uint8Array; offset: number }
  /** The lines written so far that match. */
  filter(
    this: void,
    id: JobId,
    pattern: Output.Pattern,
    caller?: Owner,
    options?: Output.FilterOptions,
  ): Promise<Output.JobSearch>
  /** The output as it arrives, until the job has ended or the signal aborts. */
  follow(
    this: void,
    id: JobId,
    caller?: Owner,
    options?: Output.ScanOptions,
  ): AsyncIterableIterator<Output.OutputPage>
  /** Waits for the job to end or, with a pattern, for a matching line, even one written before the call. */
  watch(
    this: void,
    id: JobId,
    timeoutMs: number,
    caller?: Owner,
    options?: Output.WatchOptions,
  ): Promise<Output.JobWatch>

  /** Like the three below, it serves every owner, or only the exact handle that is given. */
  onJobDone(this: void, listener: JobDoneListener, only?: Owner): Undo
  onChange(this: void, listener: (change: JobChange) => unknown, only?: Owner): Undo
  onJobsChanged(this: void, listener: JobsChangedListener, only?: Owner): Undo
  attachController(this: void, name: string, only?: Owner): Undo

  /** Starts the owner's notices actor, and closes the one that it had. */
  openNotices(this: void, owner: Owner, options?: NoticeOptions<Endings>): Notices

  /** With an id in use, the new handle becomes the current one: the only one that may start jobs. */
  createOwner(this: void, id: string, options?: OwnerOptions): Owner
  /**
   * Another handle with the owner's id, access, slots and notices. Disposing of it interrupts and awaits only the
   * jobs that were started with it.
   */
  shareOwner(this: void, owner: Owner, reason?: string): Owner
  /** Every handle whose disposal has not ended. This is for the host, never for a model. */
  owners(this: void): Owner[]
  /** Keeps any job's output readable, whoever owns it, even in the foreground. This is also for the host alone. */
  hold(this: void, id: JobId): HeldJob
  /**
   * A function is asked for the parent at each use, so the scope can move. With no parent, it is below the registry.
   */
  createScope(this: void, parent?: JobScope | (() => JobScope | undefined)): JobScope
  /**
   * Disposes of every owner and unowned job. No `onJobDone` listener runs once this has begun. With a store it is
   * a shutdown: persistent jobs go on, and records and undelivered notices are kept.
   */
  dispose(this: void): Promise<void>
}
