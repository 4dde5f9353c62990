import type { JobId, JobSnapshot, Json } from './job.js'
import type { OutputLog } from './output.js'
import type { JobHooks } from './producer.js'

/** All that a later host needs to know of a job. */
export interface StoredJob extends JobSnapshot {
  /** Where the next `read` begins. Only a job that streams has this and `outputBytes`. */
  cursor?: number | undefined
  /** How many bytes were written, kept or not. */
  outputBytes?: number | undefined
  /** The result of a job that does not stream. */
  output?: string | undefined
  /** How to find the work again. Only a live job that outlives its host has this and `stopTimeoutMs`. */
  ticket?: Json | undefined
  /** How long the job may take to stop. */
  stopTimeoutMs?: number | undefined
  /** The record is of no use to a later host, which removes it. The jobs that another job started have this. */
  transient?: true | undefined
  /** The work starts at `commit`, which has yet to come. */
  neverStarted?: true | undefined
  /** Set if a machine started the job. */
  invocation?: StoredInvocation | undefined
}

/** What a restored machine recognises a job by. */
export interface StoredInvocation {
  key: string
  /** Its place among the jobs of one run of a machine. A job with a key of the user's has none. */
  serial?: string
  /** Its `ready` check has held. */
  wasReady?: true
}

/** The part of an output log that can be kept somewhere else. */
export type KeptOutput = Pick<OutputLog, 'kept' | 'bytes' | 'loss'>

/** Where one registry keeps its records across restarts. Every method is synchronous, and throws if it fails. */
export interface JobStore {
  /** The highest number that was ever given to a job of this kind, or 0. */
  lastNumber(kind: string): number
  /**
   * The owner's jobs, in start order. Undefined asks for the unowned ones. A store that hosts share leaves out those
   * that another live host has claimed, and claims the rest, so that no other host gets them.
   */
  jobsOf(ownerId: string | undefined): StoredJob[]
  /** The owners that have stored jobs. */
  ownerIds?(): string[]
  /** Those of them that have a job which no live host holds. */
  unheldOwnerIds?(): string[]
  /** Whether it has the job's record, whichever host has claimed it. */
  has?(id: JobId): boolean
  /** Writes a new record and its kind's counter, both or neither. False says that another host has the number. */
  add(job: StoredJob, number: number): boolean | void
  /** Replaces a record. */
  update(job: StoredJob): void
  /** Removes the record and all that belongs to it. `stillRead` is its log, if that must stay readable. */
  remove(id: JobId, stillRead?: OutputLog): void
  /** A path at which the job's producer may make a folder. It goes when the job has ended. */
  folderOf(id: JobId): string
  /** Keeps what the log holds, and all that is written to it from now on. */
  keepOutput(id: JobId, log: OutputLog, onFault: (error: unknown) => void): void
  /** The output that was kept for a job. */
  outputOf(id: JobId): KeptOutput
  /** Reconnects to work that an earlier host left running. */
  reattach(id: JobId, ticket: Json): JobHooks
  /** Why no later host would find what is stored from here on, if that is so. `persist` is then refused. */
  whyNotDurable?(): string | undefined
  /** Called when the registry has been disposed of. */
  close(): void
}

/** A producer whose work outlives its host. A store picks it by the `producer` in a job's ticket. */
export interface PersistentProducer {
  /** The name that its tickets have as `producer`. */
  readonly name: string
  /**
   * Reconnects to the work. It never starts anything. Offsets go on from the last host's: the registry adds
   * to the returned log whatever part of `output` lies past its end.
   */
  reattach(ticket: Json, stored: { folder: string; output: KeptOutput }): JobHooks
}
