// What the embedded actors take, send and show.
import type { AnyActorLogic, AnyActorScope, EmittedFrom, Snapshot } from 'xstate'
import type { JobId, JobSnapshot, Json } from '../../machines/contract/job.js'
import type { JobStart } from '../../machines/contract/registry.js'
import { describe } from '../../machines/validation.js'
import type { RegistrySource } from './registry-source.js'
import type { JobResult } from './results.js'

/** Makes what an invocation is to run. */
export type Declare<Input, Declared> = (args: { input: Input; system: AnyActorScope['system'] }) => Declared

/** A value, or a function that works it out from the invocation's input. */
export type FromInput<Input, Value> = Value | ((args: { input: Input }) => Value)

export function valueFor<Input, Value>(option: FromInput<Input, Value>, input: Input): Value {
  return typeof option === 'function' ? (option as (args: { input: Input }) => Value)({ input }) : option
}

/** The options that `fromJob` and `fromJobs` have in common. */
export interface InvocationOptions<Input> {
  /** The registry to run in. Default: that of the enclosing `actorJob`, or else a private one. */
  registry?: RegistrySource<Input> | undefined
  /** With `false`, every ending goes to `onDone`, and not only success. */
  reject?: boolean | undefined
  /**
   * Names the work in a registry that has a store. A machine that finds a job with this key uses it, running or ended,
   * and starts no new one. A registry from `fromRegistry` in the same machine needs no key.
   */
  key?: FromInput<Input, string> | undefined
  /** Whether inspectors see the job's label. It applies only to a private registry. Default: false. */
  inspectLabels?: boolean | undefined
}

/** The events that you can send to the actor of `fromJob`. */
export type JobCommand =
  | {
      type: 'job.kill'
      /** Why the job is being stopped. */
      reason?: string | undefined
    }
  | {
      type: 'job.input'
      /** What to write, with a line feed if the program expects one. A command needs `stdin` or `tty` to take it. */
      text: string
      /** Whether to close the job's input afterwards. Default: false. */
      close?: boolean | undefined
    }

/** `from` is the id of the actor that sent the event. */
export type Sent<Event> = Event extends unknown ? Event & { from: string } : never

/** `error` is a `JobError`, or what the producer threw, and `message` is its text. */
export type Refused = { type: 'job.refused'; error: unknown; message: string; tag: string | undefined }

export type JobNews<Name extends string> =
  { type: 'job.matched'; name: Name; line: string } | { type: 'job.ready' } | Refused

/**
 * The events that the actor of `fromJob` sends its parent. The type argument is the logic, as in
 * `JobActorEvent<typeof server>`, or the names in its `watch`.
 */
export type JobActorEvent<Source extends string | AnyActorLogic = string> = [Source] extends [string]
  ? Sent<JobNews<Source>>
  : EmittedFrom<Extract<Source, AnyActorLogic>>

/** The snapshot of an actor made from `fromJob`. */
export type JobActorSnapshot<Data = Json, Result = JobResult<Data>> = Snapshot<Result> & {
  context: {
    /** The last 50 lines of the job's output, up to 4 KiB. */
    tail: string
    /** Undefined until the job has started. */
    job?: JobSnapshot<Data>
    /** `job.ready` has been sent. */
    ready?: true
    /** An earlier host started the job, and may have died before the work began. */
    takenUp?: true
    /** The job outlives its host. */
    persistent?: true
    /** The host has shut down, and the job runs on without it. */
    detached?: true
    /** The last line that was sent as `job.matched`, and the patterns that it was sent for. */
    matched?: { offset: number; names: string[] }
  }
}

/** The snapshot of an actor made from `fromJobs`. */
export type JobsActorSnapshot<Data = Json> = Snapshot<JobResult<Data>[]> & {
  context: {
    /** `cancelled` counts the jobs that were stopped, or never started, because of a failure or a `job.kill`. */
    counts: Record<'total' | 'waiting' | 'running' | 'succeeded' | 'failed' | 'cancelled', number>
    /** In the order given. One that has yet to start is null. */
    jobs: (JobSnapshot<Data> | null)[]
    /** Set once the rest are being stopped. `failure` is the index of the job that caused that. */
    stopping?: { reason: string; failure?: number }
    /** Some of the jobs outlive their host. */
    persistent?: true
    /** The host has shut down, and one of the jobs runs on without it. */
    detached?: true
  }
}

/** By `id`, or else all the live jobs with the `tag`. */
type Target = { id: JobId; tag?: string | undefined } | { id?: undefined; tag: string }

/** The events that you can send to the actor of `fromOwner`. A `tag` comes back on every event that the command leads to. */
export type OwnerCommand =
  { type: 'job.start'; job: JobStart<unknown>; tag?: string | undefined } | (JobCommand & Target)

export type OwnerNews =
  | { type: 'job.started'; id: JobId; tag: string | undefined }
  | Refused
  | { type: 'job.detached'; snapshot: JobSnapshot; tag: string | undefined }
  | ({ type: 'job.done'; tag: string | undefined } & JobResult)

/** The events that the actor of `fromOwner` sends its parent. */
export type OwnerEvent = Sent<OwnerNews>

/** The input of an actor made from `fromOwner`. */
export interface OwnerInput {
  /** The owner's id. Default: an id that no other actor has. */
  id?: string | undefined
}

/** The snapshot of an actor made from `fromOwner`. */
export type OwnerSnapshot = Snapshot<undefined> & {
  context: {
    /** The owner's id, if the input gave one. */
    id?: string | undefined
    /** The jobs that events started, until they end. */
    live: { job: JobSnapshot; tail: string; tag: string | undefined }[]
    /** The starts that wait for the jobs of the state that was just left. */
    waiting?: { tag: string | undefined }[] | undefined
  }
}

export function refused(error: unknown, tag?: string): Refused {
  return { type: 'job.refused', error, message: describe(error), tag }
}
