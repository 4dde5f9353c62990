// What a host and its viewers, the page and the command line, say to each other. A viewer asks and the host keeps
// nothing for it, so a slow or absent one costs nothing. With `wait=MS`, a host holds back an answer that has no news.
import type { JobStatus, TerminalSize } from '../../../actors/index.js'

/** `GET host` */
export interface HostView {
  /** What the references to its jobs begin with. */
  name: string
  /** The folder that it works in. */
  project: string
  /** Absent for a state folder, which stands for the jobs that no live host has. */
  pid?: number
}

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
  /** Names it among the jobs of all hosts. */
  ref: string
  label: string
  status: JobStatus
  detail?: string
  startedAt: number
  finishedAt?: number
  /** Only of a command that exited by itself. */
  exitCode?: number
  /** The key of the job whose own job this is. */
  parent?: number
  /** It runs, or ran, in the foreground of a call. */
  foreground?: true
  /** The host has shut down, and the job goes on without it. */
  detached?: true
  terminal?: TerminalSize
  takesInput?: true
  startedBy?: string
  owner: OwnerView
  steps: Step[]
}

// `GET job?job=KEY` gives a `JobView`, and its news is the job's end. `POST stop?job=KEY` and `POST input?job=KEY`, whose
// body is the text and which takes `close`, answer 204.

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

/** `GET activity` gives one for each live job. */
export interface Activity {
  key: number
  /** Those that its processes listen on. */
  ports: number[]
  lastLine: string
}

/** `GET log?job=KEY`, from `offset=N` on or with the last `tail=LINES`. With `raw`, the last `tail=BYTES`. */
export interface LogPage {
  /** Clean text, or with `raw` the bytes in base64. */
  text: string
  /** Where it begins, which is past what was asked for if that is no longer kept. */
  offset: number
  nextOffset: number
  size: number
  job: JobView
}

/** `GET output?job=KEY&since=SIZE`, which answers 204 while the size is unchanged. */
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
