import type { AnyActorRef } from 'xstate'
import type { JobId, JobSnapshot, Json, TerminalSize } from './job.js'
import type { Endings, NoticeOptions, Notices } from './notices.js'
import type { ForegroundOptions, OwnerOptions } from './options.js'
import type * as Output from './output.js'
import type { JobChange, JobDoneListener, JobScope, JobsChangedListener, Owner, Undo } from './owner.js'
import type { JobDeclaration, JobHooks, StoredRun } from './producer.js'

/** A job's declaration: what a producer returns, and what `start` takes. Nothing runs until it is started. */
export interface JobStart<Data = Json> extends JobDeclaration {
  /**
   * Begins the work. It is called once, synchronously, if the job is accepted. If it throws, it must leave nothing
   * behind.
   */
  run(stored?: StoredRun, self?: RunningJob): JobHooks<Data>
}

/** What a job's `run` is given as `self`. */
export interface RunningJob {
  /**
   * The registry, for starting jobs of this job's own. The owners that it creates are disposed of when this job is
   * asked to stop or its work ends, and this job ends after them.
   */
  readonly jobs: JobRegistry
}

/** A job that has moved to the background, or one that ended in the foreground and must be kept or released. */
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
  /** The job's owner, if it has one. */
  readonly owner: Owner | undefined
  /** The `fromJob` or `fromOwner` actor that started the job or made its owner, while that actor exists. */
  starter(this: void): AnyActorRef | undefined
  /** The job's snapshot. */
  get(this: void): JobSnapshot
  /** Works as the registry's `peek`. */
  peek(this: void, options?: Output.PeekOptions): Output.JobPeek
  /** Works as the registry's `peekBytes`. */
  peekBytes(
    this: void,
    options?: Omit<Output.PeekOptions, 'tailLines'>,
  ): { bytes: Uint8Array; offset: number }
  /** Resolves when the job may have written more, when it is no longer live, or when the signal aborts. */
  changed(this: void, signal?: AbortSignal): Promise<void>
  /** Lets go of the job, so that its output can be freed with its record. */
  release(this: void): void
}

/** A list of jobs as a store, for `useSyncExternalStore` and `useSelector`. */
export interface JobsView {
  /** The same array, and the same object for each job, until it changes. */
  getSnapshot(this: void): readonly Readonly<JobSnapshot>[]
  /** Calls the listener with the new list after each change. */
  subscribe(
    this: void,
    listener: ViewListener | { next?: ViewListener | undefined },
  ): Undo & { unsubscribe: Undo }
}

type ViewListener = (jobs: readonly Readonly<JobSnapshot>[]) => void

/** What `kill` and `interrupt` return. With `requested`, the job may take a while yet to end. */
export type StopResult = 'requested' | 'already-finished'

/**
 * Starts jobs, keeps their records and stops them. Every method may be called from a listener, `run` or `cancel`.
 * `caller` is the owner on whose behalf you ask. It reaches its own jobs, those of earlier handles with its id, and
 * the jobs that have no owner.
 */
export interface JobRegistry extends AsyncDisposable {
  /** The option of that name, or its default. */
  readonly maxConcurrentJobsPerOwner: number
  /** The time on the registry's clock, from which to work out a job's age. */
  now(this: void): number
  /** Starts a job and returns its id, or throws a `JobError`. A refused job is neither run nor queued. */
  start(this: void, job: JobStart<unknown>): JobId
  /**
   * Runs a job that is not listed, has no lasting id and causes no notice. It resolves when the job ends, or when
   * `promoteAfterMs` moves it to the background.
   */
  runInForeground(this: void, job: JobStart<unknown>, options?: ForegroundOptions): Promise<ForegroundJob>
  /** The caller's jobs and the unowned ones, in start order. */
  list(this: void, caller?: Owner): JobSnapshot[]
  /** The same jobs as `list`, as a store that a UI can subscribe to. */
  view(this: void, caller?: Owner): JobsView
  /** One job's snapshot. It throws `unknown-job` or `foreign-job` if the caller cannot reach such a job. */
  get(this: void, id: JobId, caller?: Owner): JobSnapshot
  /**
   * What the job has written since the last `read`. A job that does not stream reads as empty while it is live, and
   * then as its final output every time. Reading a finished job marks it as reported, so no notice follows.
   */
  read(this: void, id: JobId, caller?: Owner, options?: Output.ReadOptions): Output.JobRead
  /**
   * Resolves when the job ends, and marks it as reported, so no notice follows. After `timeoutMs` it resolves with the
   * live snapshot. It never stops the job. An abort rejects only while the job is live.
   */
  wait(this: void, id: JobId, timeoutMs: number, caller?: Owner, signal?: AbortSignal): Promise<JobSnapshot>
  /** Asks the job to stop, with no notice to its owner. If its `cancel` throws, so does this, and nothing changes. */
  kill(this: void, id: JobId, caller?: Owner, reason?: string): StopResult
  /** A `kill` that the owner is still told about. The reason becomes part of the job's detail. */
  interrupt(this: void, id: JobId, caller?: Owner, reason?: string): StopResult
  /** Marks a finished job as reported, so that no notice follows. It does nothing to a live job. */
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
  /** Makes the numbering go on after these ids, such as those that a resumed conversation mentions. */
  reserveIds(this: void, ids: Iterable<JobId>): void

  /** All of the output, one page, or the last lines. It does not affect `read`, or mark an ending as reported. */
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

  /** Calls the listener once for each ending, of any owner or of the handle `only`. */
  onJobDone(this: void, listener: JobDoneListener, only?: Owner): Undo
  /** Calls the listener at each step of a job's life, for any owner or for the handle `only`. */
  onChange(this: void, listener: (change: JobChange) => unknown, only?: Owner): Undo
  /** Calls the listener with the owner whose list has changed, for any owner or for the handle `only`. */
  onJobsChanged(this: void, listener: JobsChangedListener, only?: Owner): Undo
  /**
   * Declares that something will collect and stop the jobs of every owner, or of the handle `only`. An owner cannot
   * start jobs until a controller serves it.
   */
  attachController(this: void, name: string, only?: Owner): Undo

  /** Tells the owner of each unreported ending once. It closes any notices that the owner had before. */
  openNotices(this: void, owner: Owner, options?: NoticeOptions<Endings>): Notices

  /** Creates an owner. If the id is in use, the new handle replaces the old one, which can start no more jobs. */
  createOwner(this: void, id: string, options?: OwnerOptions): Owner
  /**
   * A second handle with the owner's id, access, limit and notices. Disposing of it interrupts and awaits only the
   * jobs that were started with it.
   */
  shareOwner(this: void, owner: Owner, reason?: string): Owner
  /** Every handle whose disposal has not ended. This is for the host, never for a model. */
  owners(this: void): Owner[]
  /** Keeps any job's output readable, whoever owns it, even in the foreground. This is also for the host alone. */
  hold(this: void, id: JobId): HeldJob
  /**
   * Creates a group of owners, with listeners and controllers of its own. If `parent` is a function, it is called at
   * each use, so the scope can move.
   */
  createScope(this: void, parent?: JobScope | (() => JobScope | undefined)): JobScope
  /**
   * Disposes of every owner and unowned job. No `onJobDone` listener runs once this has begun. With a store it is
   * a shutdown: persistent jobs go on, and records and undelivered notices are kept.
   */
  dispose(this: void): Promise<void>
}
