/** How a job ended. `killed` is only for work that stopped because it was asked to. */
export type TerminalStatus = 'completed' | 'killed' | 'failed'

/** The top-level states of `jobMachine`. The set is closed: there will never be a sixth. */
export type JobStatus = 'running' | 'stopping' | TerminalStatus

/** The known kinds of job. Add your own by declaration merging. */
export interface JobKindMap {
  actor: 'actor'
  bash: 'bash'
  subagent: 'subagent'
}

export type JobKind = JobKindMap[keyof JobKindMap]

/** `<kind>-N`, counted per kind and never reused. Ids are guessable, so knowing one gives no access to the job. */
export type JobId = string

export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json }

/** The type that a value has after `JSON.stringify` and `JSON.parse`. */
export type AsJson<Value> = {} extends Value
  ? keyof NonNullable<Value> extends never
    ? Json
    : JsonOf<Value>
  : JsonOf<Value>

type JsonOf<Value> = Value extends Json
  ? Value
  : Value extends { toJSON(): infer Result }
    ? Result
    : Value extends object
      ? {
          [Key in keyof Value]: undefined extends Value[Key]
            ? AsJson<Value[Key]> | undefined
            : AsJson<Value[Key]>
        }
      : never

/** In characters. */
export interface TerminalSize {
  columns: number
  rows: number
}

/** A job at one moment. Each snapshot is a fresh object that its receiver may keep or change. */
export interface JobSnapshot<Data = Json> {
  id: JobId
  kind: JobKind
  label: string
  /** What it was declared with, to serve in place of its id. */
  name?: string
  status: JobStatus
  /** The owner's id. An unowned job has none. */
  ownerSession?: string
  /** The job that started this one through its `self.jobs`, and that this one ends with. */
  parentId?: JobId
  outputLimitBytes?: number
  /** Set if the job runs on a terminal: `peekBytes` gives what that was sent, and `input` types on it. */
  terminal?: TerminalSize
  detail?: string
  data?: Data
  startedAt: number
  finishedAt?: number
  /** No notice is owed: the owner has been told of the ending, or asked for it with `kill`, or is being disposed of. */
  reported: boolean
}

export function isTerminal(status: unknown): status is TerminalStatus {
  return status === 'completed' || status === 'killed' || status === 'failed'
}

type Ending = { status: JobStatus; data?: unknown }

/** Whether a job did what it was for: it is `completed`, and if its `data` has an `exitCode`, that is 0. */
export function succeeded({ status, data }: Ending): boolean {
  const { exitCode } = (data ?? {}) as { exitCode?: unknown }
  return status === 'completed' && (typeof exitCode !== 'number' || exitCode === 0)
}

/** The ending of work that was to start at `commit`, under a host that died before then. */
export const neverStartedOutcome = {
  status: 'failed',
  detail: 'it never started, because its host died first',
  data: { neverStarted: true },
} as const

export function neverStarted({ status, data }: Ending): boolean {
  return status === 'failed' && (data as { neverStarted?: unknown } | undefined)?.neverStarted === true
}
