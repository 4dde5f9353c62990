import type { JobId, JobSnapshot } from './job.js'
import type { Undo } from './owner.js'

/**
 * `dropped` counts further endings, whose records were dropped before they could be told. `flagged` holds the
 * jobs that need their owner.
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
  /** Gives up to 20 unreported endings and marks them reported. Call it as you prepare the input of a model's step. */
  take(this: void): Batch | undefined
  /**
   * Puts a job in the owner's next notice, once. That is called off if `isDue` returns false, or if the job ends and
   * `evenIfEnded` is not set.
   */
  flag(this: void, id: JobId, isDue: () => boolean, options?: { evenIfEnded?: boolean | undefined }): void
  /** A turn has begun, so its steps will take what comes. */
  busy(this: void): void
  /** The turn has ended. What it did not take may now wake the owner. */
  idle(this: void): void
  /** Restores the wake budget, and forgets failed wakes. */
  personSpoke(this: void): void
  /** Pauses wake-ups until the returned function is called. After several calls, each must be undone. */
  hold(this: void): Undo
  /**
   * Stops the notices. Endings that have not been told stay unreported. Disposing of the owner closes its notices
   * too.
   */
  close(this: void): void
}
