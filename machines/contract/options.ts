import type { InspectionEvent, Observer } from 'xstate'
import type { JobScope } from './owner.js'
import type { JobStore } from './store.js'

/** XState's clock, with the time as well. `SimulatedClock` is one. */
export interface Clock {
  /** Default: `Date.now`. */
  now?(): number
  setTimeout(callback: () => void, delayMs: number): unknown
  clearTimeout(handle: unknown): void
}

export interface RegistryOptions {
  /** Running and stopping jobs take a slot each. Unowned jobs share one set of slots. Default: 10. */
  maxConcurrentJobsPerOwner?: number | undefined
  /**
   * Past this many, the oldest reported record is dropped. If none is reported, the oldest is dropped with a warning.
   * Default: 1,000.
   */
  maxFinishedJobsPerOwner?: number | undefined
  /** A job that is still stopping after this long settles `failed`. Default: 30 s. */
  stopTimeoutMs?: number | undefined
  /** Told of errors that the registry caught, such as a listener's. Default: `console.warn`. */
  onWarning?: ((message: string, cause?: unknown) => unknown) | undefined
  /** Keeps the records across restarts, and is closed with the registry. Default: they die with the process. */
  store?: JobStore | undefined
  clock?: Clock | undefined
  /** XState's inspection observer. It sees ids, kinds, counts, statuses, times and details, and nothing else. */
  inspect?: Observer<InspectionEvent> | ((event: InspectionEvent) => void) | undefined
  /** Puts each job's label, which may hold a secret, in its actor's id for inspectors to see. Default: false. */
  inspectLabels?: boolean | undefined
}

export interface OwnerOptions {
  scope?: JobScope | undefined
  /** Default: the registry's `maxConcurrentJobsPerOwner`. */
  maxConcurrentJobs?: number | undefined
}

export interface ForegroundOptions {
  /** An abort kills the job. The call then rejects with the signal's reason, once the work has gone. */
  signal?: AbortSignal | undefined
  /** A job that still runs after this long goes on in the background. Default: never. */
  promoteAfterMs?: number | undefined
}
