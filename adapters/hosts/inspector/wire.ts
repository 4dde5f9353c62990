// What the page and its server say to each other. The page asks and the server keeps nothing for it, so a slow or
// absent viewer costs nothing. Every path is relative to the page, whose address holds the token.
import type { JobStatus } from '../../../actors/index.js'

/** An event that a job's actor took, and the state that it was in afterwards. The first is `xstate.init`. */
export interface Step {
  event: string
  state: JobStatus
  at: number
}

export interface OwnerView {
  /** Tells apart two handles with one id, and the owners of two registries. */
  key: number
  /** Absent for the unowned jobs. */
  id?: string
  slotLimit: number
}

export interface JobView {
  /** Unique across registries, and rising in start order. */
  key: number
  id: string
  label: string
  status: JobStatus
  detail?: string
  startedAt: number
  finishedAt?: number
  owner: OwnerView
  steps: Step[]
}

/** `GET jobs?since=VERSION` */
export interface JobsUpdate {
  version: number
  /** The host's time, against which a live job's duration is counted. */
  now: number
  /** The jobs that changed after `since`. */
  jobs: JobView[]
  /** Every job still on the board, if any was dropped after `since`. */
  keys?: number[]
}

/** `GET output?job=KEY&since=SIZE`, which answers 204 while the size is unchanged. `POST stop?job=KEY` does too. */
export interface OutputUpdate {
  size: number
  /** The end of the output. It replaces what the page showed before. */
  text: string
  /** Earlier output is not shown. */
  partial: boolean
}

/** `GET stately?since=NEXT`. Without `since`, or after falling behind, it gives every live actor afresh. */
export interface StatelyUpdate {
  viewerUrl: string
  next: number
  /** To be posted to the viewer as they are. */
  events: unknown[]
}
