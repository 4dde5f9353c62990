import type { JobId, JobSnapshot } from './job.js'
import type { Undo } from './owner.js'

/**
 * `dropped` counts further endings, whose records went before they could be told. `flagged` holds the live jobs that
 * need their owner.
 */
export type Endings = JobSnapshot[] & { dropped?: number; flagged?: JobSnapshot[] }

export interface NoticeOptions<Batch> {
  /**
   * Opens a turn for an idle owner. The batch counts as told once this returns, or its promise resolves. If it
   * fails, there is a warning and the batch is tried again, until five have failed in a row.
   */
  wake?: ((batch: Batch) => unknown) | undefined
  /** With `quiet`, or without `wake`, notices only wait to be taken. Default: `wakeup`. */
  delivery?: 'wakeup' | 'quiet' | undefined
  /** The most wakes in a row before a person speaks. Default: 3. */
  maxWakes?: number | undefined
}

/** Tells one owner of each of its unreported endings, once. The owner starts out idle. */
export interface Notices<Batch = Endings> {
  /** For a step's input: up to 20 endings that are still unreported now, and which this reports. */
  take(this: void): Batch | undefined
  /** Tells the owner of a live job, once, as of an ending. It is withdrawn if the job ends or `isDue` says no. */
  flag(this: void, id: JobId, isDue: () => boolean): void
  /** A turn has begun, so its steps will take what comes. */
  busy(this: void): void
  /** The turn has ended. What it did not take may now wake the owner. */
  idle(this: void): void
  /** Restores the wake budget, and forgets failed wakes. */
  personSpoke(this: void): void
  /** Wakes nobody until every hold is undone. */
  hold(this: void): Undo
  /** Leaves what is untold unreported. Disposing of the owner closes its notices too. */
  close(this: void): void
}
