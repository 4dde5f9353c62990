import type { InspectionEvent, Observer } from 'xstate'
import type { JobScope } from './owner.js'
import type { JobStore } from './store.js'

/** XState's clock, with the time as well. `SimulatedClock` is one. */
export interface Clock {
  /** The time in milliseconds. Default: `Date.now`. */
  now?(): number
  /** Starts a timer, and returns a handle for `clearTimeout`. */
  setTimeout(callback: () => void, delayMs: number): unknown
  /** Cancels a timer. */
  clearTimeout(handle: unknown): void
}

/** The options of `createJobRegistry`. */
export interface RegistryOptions {
  /** How many jobs an owner can have running or stopping. Jobs without an owner share one limit. Default: 10. */
  maxConcurrentJobsPerOwner?: number | undefined
  /**
   * How many records of finished jobs are kept for each owner. Past that, the oldest reported one is dropped, or else
   * the oldest, with a warning. Default: 1,000.
   */
  maxFinishedJobsPerOwner?: number | undefined
  /** How long a job may take to stop before it is marked as `failed`. Default: 30 s. */
  stopTimeoutMs?: number | undefined
  /** Told of errors that the registry caught, such as a listener's. Default: `console.warn`. */
  onWarning?: ((message: string, cause?: unknown) => unknown) | undefined
  /** Keeps the records across restarts, and is closed with the registry. Default: they die with the process. */
  store?: JobStore | undefined
  /** The source of time and timers. Default: the real clock. */
  clock?: Clock | undefined
  /** XState's inspection observer. It sees ids, kinds, counts, statuses, times and details, and nothing else. */
  inspect?: Observer<InspectionEvent> | ((event: InspectionEvent) => void) | undefined
  /** Puts each job's label, which may hold a secret, in its actor's id for inspectors to see. Default: false. */
  inspectLabels?: boolean | undefined
}

/** The options of `createOwner`. */
export interface OwnerOptions {
  /** The group of owners to put this one in, from `createScope`. Default: none. */
  scope?: JobScope | undefined
  /** How many live jobs this owner can have. Default: the registry's `maxConcurrentJobsPerOwner`. */
  maxConcurrentJobs?: number | undefined
}

/** The options of `runInForeground`. */
export interface ForegroundOptions {
  /** An abort kills the job. The call then rejects with the signal's reason, once the work has gone. */
  signal?: AbortSignal | undefined
  /** A job that still runs after this long goes on in the background. Default: never. */
  promoteAfterMs?: number | undefined
}
