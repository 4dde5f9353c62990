/// <reference lib="esnext.disposable" preserve="true" />
import type { JobSnapshot } from './job.js'

/** The handle of whoever starts jobs: a conversation, an agent, a connection. A copy of it grants nothing. */
export interface Owner extends AsyncDisposable {
  readonly id: string
  /** Aborts when disposal begins. */
  readonly signal: AbortSignal
  /**
   * Makes `dispose` wait for this promise too, for up to the registry's `stopTimeoutMs`. The work should stop on
   * `signal`.
   */
  awaitOnDispose(this: void, work: Promise<unknown>): void
  /** Refuses new starts, marks every job reported, cancels the live ones, awaits them and drops the records. */
  dispose(this: void): Promise<void>
}

/** Told of each ending once, after everyone else, so it may open a model turn at once. */
export type JobDoneListener = (snapshot: JobSnapshot, owner: Owner | undefined) => unknown

/** Told when one of the owner's jobs is registered, asked to stop, settled or removed. */
export type JobsChangedListener = (owner: Owner | undefined) => unknown

/** One step in a job's life. `detached` means that this host is shutting down, and the work goes on without it. */
export interface JobChange {
  type: 'started' | 'stopping' | 'ended' | 'detached' | 'removed'
  snapshot: JobSnapshot
  owner: Owner | undefined
}

/** Takes a registration back. It can be repeated, and stops no job. */
export type Undo = () => void

/**
 * A group of owners. What is registered here serves the owners under this scope and under its descendants.
 * A listener that throws or rejects causes a warning and has no other effect.
 */
export interface JobScope {
  onChange(this: void, listener: (change: JobChange) => unknown): Undo
  onJobDone(this: void, listener: JobDoneListener): Undo
  onJobsChanged(this: void, listener: JobsChangedListener): Undo
  /** Declares that something can collect and stop jobs. An owner that no controller serves cannot start any. */
  attachController(this: void, name: string): Undo
  /** Undoes this scope's registrations and ignores later ones. */
  dispose(this: void): void
}
