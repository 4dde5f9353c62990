import type { JobId, JobSnapshot } from './job.js'
import type { Undo } from './owner.js'

/**
 * A batch of finished jobs, oldest first. `dropped` counts the endings whose records were dropped before the owner
 * could be told. `flagged` has the jobs that were passed to `flag`.
 */
export type Endings = JobSnapshot[] & { dropped?: number; flagged?: JobSnapshot[] }

/** The options of `openNotices`. */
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
  /** Says that a turn has begun. The owner is not woken until `idle`, so call `take` before each step. */
  busy(this: void): void
  /** Says that the turn has ended. Endings that it did not take may now wake the owner. */
  idle(this: void): void
  /** Allows wakes again after `maxWakes` in a row, or after five that failed. */
  personSpoke(this: void): void
  /** Pauses wake-ups until the returned function is called. After several calls, each must be undone. */
  hold(this: void): Undo
  /**
   * Stops the notices. Endings that have not been told stay unreported. Disposing of the owner closes its notices
   * too.
   */
  close(this: void): void
}
