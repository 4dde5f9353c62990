// What the test has done to each job and handle, and what it has been told. None of this predicts anything.
import type { AnyActorRef } from 'xstate'
import type { HeldJob, JobHooks, JobRegistry, JobsView, JobSnapshot, Owner } from 'xstate-jobs'
import type { OutputLog, Successor, TerminalStatus } from 'xstate-jobs'
import type { WorkPlan } from './programs.js'

export interface Job {
  readonly label: string
  readonly plan: WorkPlan
  id?: string
  /** The handle that it was started with. An unowned job has none, nor has a stored one that nobody has claimed. */
  handle: Handle | undefined
  actor?: AnyActorRef
  held?: HeldJob
  /** The registry as this job sees it. */
  api?: JobRegistry
  work?: { hooks: JobHooks; log: OutputLog; end(status: TerminalStatus): void }
  startSuccessor?: (successor: Successor) => string
  isLeftover?: boolean
  isDetached?: boolean
  wasCancelled?: boolean
  hasWritten?: boolean
  /** Every outcome that it was offered: by its work, by an event, or by being given up on. */
  offers: TerminalStatus[]
  /** The offers of the first moment that had any. One of these must be the outcome. */
  firstOffers?: TerminalStatus[]
  /** The ending as it was first seen. */
  ending?: string
  /** What the first listener has heard of it. */
  story: string[]
  /** A command has reported it, or a pending `wait` may. */
  reportedBy?: 'command' | 'wait'
  /** Each time that a notice told of it, or that it was counted as dropped. */
  tellings: ('told' | 'dropped')[]
}

export interface Handle {
  /** Unset while `createOwner` is still restoring its jobs. */
  owner?: Owner
  actor?: AnyActorRef | undefined
  shareOf?: Handle
  parentJob?: Job | undefined
  /** The `dropped` of all the notices that it was given. */
  droppedTold: number
  /** What `awaitOnDispose` was given before the disposal, and has yet to settle. */
  awaited: Set<{ since: number }>
  view?: JobsView
  lastViewed?: readonly JobSnapshot[]
}

export const isFinal = ({ status }: JobSnapshot) => status !== 'running' && status !== 'stopping'

export const isLive = ({ held, isDetached }: Job) => held !== undefined && !isDetached && !isFinal(held.get())

export const rootOf = (handle: Handle): Handle => (handle.shareOf ? rootOf(handle.shareOf) : handle)

/** The handles and jobs that must outlast this one, nearest first. */
export function above(start: Job | Handle): (Job | Handle)[] {
  const next = 'label' in start ? start.handle : (start.shareOf ?? start.parentJob)
  return next ? [next, ...above(next)] : []
}

export const pick = <Item>(list: readonly Item[], back: number) => list.at(-1 - (back % list.length))
export const choose = <const Item>(variant: number, ...items: Item[]) => items[variant % items.length]!
