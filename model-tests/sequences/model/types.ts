// The model's plain lists and flags. It shares only the public types with the product.
import type { Clock, JobChange, JobHooks, JobOutcome, JobSnapshot, JobStart } from 'xstate-jobs'

/** One registry. */
export interface Host {
  clock: Required<Clock>
  limits: Record<'maxConcurrentJobsPerOwner' | 'maxFinishedJobsPerOwner' | 'stopTimeoutMs', number>
  warn(this: void): unknown
  reattach(id: string): Hooks
  root: Scope
  records: Set<Job>
  owners: Owner[]
  /** What the store has, if there is one. */
  stored: Set<Job> | undefined
  numbers: Record<string, number>
  sequence: number
  /** What has yet to be announced. The first is being announced now. */
  announcements: Step[]
  closing?: boolean
}

export type Step = () => unknown

export interface Job {
  view: JobSnapshot
  owner: Owner
  hooks: Hooks
  waiters: Set<Step>
  steps: Step[]
  text: string
  /** Only a job that streams has one. */
  cursor?: number | undefined
  stopTimeoutMs?: number | undefined
  timer?: unknown
  /** Its place among the starts, which it has once it is listed, and among the endings. */
  place?: number
  endPlace?: number
  interruption?: string | undefined
  /** The first one, which the view shows once its own jobs have gone. */
  outcome?: JobOutcome
  inForeground?: boolean
  inCancel?: boolean
  isDetaching?: boolean
  isDetached?: boolean
  endsWithHost?: boolean
  /** It counts towards `maxFinishedJobsPerOwner`. */
  counts?: boolean
}

export interface Owner {
  id: string | undefined
  handle: Handle | undefined
  parent: Job | undefined
  scope: Scope
  /** Its live jobs, and the owners that a `run` left behind by throwing. */
  running: Set<Job>
  strays: Set<Owner>
  kept: Job[]
  dropped: number
  steps: Step[]
  abort: AbortController
  disposal: Promise<void>
  resolveDisposal(): void
  notices?: { close(): void }
  /** A disposal is for good. A shutdown leaves the records to the next host. */
  teardown?: 'disposal' | 'shutdown'
  isLeaving?: boolean
  gone?: boolean
}

export interface Handle {
  id: string
  signal: AbortSignal
  dispose(): Promise<void>
}

export interface Scope {
  parent: Scope | undefined
  entries: Entry[]
  disposed?: boolean
}

export type Role = 'controller' | 'changed' | 'done'
export type Listener = (type: JobChange['type'], job: Job) => unknown

export interface Entry {
  scope: Scope
  role: Role
  listener: Listener | undefined
  undone?: boolean
}

export interface Hooks extends Omit<JobHooks, 'log'> {
  log?: { write(text: string): unknown }
}

export interface Declaration extends Omit<JobStart, 'owner' | 'run'> {
  owner?: Handle | undefined
  /** It may give anything, as a faulty producer would. */
  run(this: void, stored: undefined, self: { jobs: object }): Partial<Hooks> | undefined
}
