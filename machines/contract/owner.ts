/// <reference lib="esnext.disposable" preserve="true" />
import type { JobSnapshot } from './job.js'

/** The handle of whoever starts jobs: a conversation, an agent, a connection. A copy of it grants nothing. */
export interface Owner extends AsyncDisposable {
  /** The id that was given to `createOwner`. */
  readonly id: string
  /** Aborts when disposal begins. */
  readonly signal: AbortSignal
  /**
   * Makes `dispose` wait for this promise too, for up to the registry's `stopTimeoutMs`. The work should stop on
   * `signal`.
   */
  awaitOnDispose(this: void, work: Promise<unknown>): void
  /** Stops the owner's jobs and refuses new ones. It resolves when the jobs and their records have gone. */
  dispose(this: void): Promise<void>
}

/** Called once for each ending, after all other listeners, so it can safely open a model's turn. */
export type JobDoneListener = (snapshot: JobSnapshot, owner: Owner | undefined) => unknown

/** Called when one of the owner's jobs starts, begins to stop, ends or is removed. */
export type JobsChangedListener = (owner: Owner | undefined) => unknown

/** One step in a job's life. */
export interface JobChange {
  /** What happened. `detached` means that this host is shutting down, and the job runs on without it. */
  type: 'started' | 'stopping' | 'ended' | 'detached' | 'removed'
  /** The job, with the status that this change gave it. */
  snapshot: JobSnapshot
  /** The handle that started the job, if it has an owner. */
  owner: Owner | undefined
}

/** Takes a registration back. It can be repeated, and stops no job. */
export type Undo = () => void

/**
 * A group of owners. What is registered here serves the owners under this scope and under its descendants.
 * A listener that throws or rejects causes a warning and has no other effect.
 */
export interface JobScope {
  /** Calls the listener at each step of a job's life. */
  onChange(this: void, listener: (change: JobChange) => unknown): Undo
  /** Calls the listener once for each ending. */
  onJobDone(this: void, listener: JobDoneListener): Undo
  /** Calls the listener with the owner whose list of jobs has changed. */
  onJobsChanged(this: void, listener: JobsChangedListener): Undo
  /** Declares that something can collect and stop jobs. An owner that no controller serves cannot start any. */
  attachController(this: void, name: string): Undo
  /** Undoes this scope's registrations and ignores later ones. */
  dispose(this: void): void
}
