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

/** The kind of a job, which is the first part of its id. */
export type JobKind = JobKindMap[keyof JobKindMap]

/** `<kind>-N`, counted per kind and never reused. Ids are guessable, so knowing one gives no access to the job. */
export type JobId = string

/** A value that JSON can hold. */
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

/** The size of a terminal, in characters. */
export interface TerminalSize {
  /** The width. */
  columns: number
  /** The height. */
  rows: number
}

/** A job at one moment. Each snapshot is a fresh object that its receiver may keep or change. */
export interface JobSnapshot<Data = Json> {
  /** Such as `bash-1`. */
  id: JobId
  /** Such as `bash`. */
  kind: JobKind
  /** What a person or a model sees in a list. */
  label: string
  /** The name that the job was declared with, which can be used in place of its id. */
  name?: string
  /** `completed` does not mean that the work went well. Use `succeeded` to test that. */
  status: JobStatus
  /** The owner's id. An unowned job has none. */
  ownerSession?: string
  /** The job that started this one through its `self.jobs`, and that this one ends with. */
  parentId?: JobId
  /** The most output that a host should show a model at once. */
  outputLimitBytes?: number
  /** Set if the job runs on a terminal: `peekBytes` gives what that was sent, and `input` types on it. */
  terminal?: TerminalSize
  /** A few words on the ending, such as `exit code: 3`. */
  detail?: string
  /** The producer's result, as JSON. */
  data?: Data
  /** When the job started, in milliseconds on the registry's clock. */
  startedAt: number
  /** When the job ended, if it has. */
  finishedAt?: number
  /** Whether the owner needs no notice, because it knows of the ending, killed the job, or is being disposed of. */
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
