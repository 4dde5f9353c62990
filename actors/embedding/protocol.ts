// What the actors of `fromJob` and `fromOwner` take, send and show.
import type { AnyActorScope, Snapshot } from 'xstate'
import type { JobId, JobSnapshot, Json } from '../../machines/contract/job.js'
import type { Pattern } from '../../machines/contract/output.js'
import type { JobStart } from '../../machines/contract/registry.js'
import { describe } from '../../machines/validation.js'
import type { JobResult } from './follow-job.js'
import type { RegistrySource } from './registry-source.js'

export type Declare<Input, Data> = (args: { input: Input; system: AnyActorScope['system'] }) => JobStart<Data>

export interface FromJobOptions<Input> {
  /** Default: that of the enclosing `actorJob`, or else a private one. */
  registry?: RegistrySource<Input> | undefined
  /** By name. The parent gets `job.matched` for each line that one of them matches. */
  watch?: Readonly<Record<string, Pattern>> | undefined
  /** The registry's option, for a private registry. */
  inspectLabels?: boolean | undefined
}

export type JobCommand =
  | { type: 'job.kill'; reason?: string | undefined }
  | { type: 'job.input'; text: string; close?: boolean | undefined }

/** `error` is a `JobError`, or what the producer threw, and `message` is its text. */
type Refused = { type: 'job.refused'; error: unknown; message: string; tag: string | undefined }

/** What the actor of `fromJob` sends its parent. `Name` is the names in its `watch`. */
export type JobActorEvent<Name extends string = string> =
  { type: 'job.matched'; name: Name; line: string } | Refused

export type JobActorSnapshot<Data = Json> = Snapshot<JobResult<Data>> & {
  context: {
    /** The last 50 lines, up to 4 KiB. */
    tail: string
    /** Undefined until the job has started. */
    job?: JobSnapshot<Data>
    /** The job outlives its host. */
    persistent?: true
    /** A shutdown has let go of it. */
    detached?: true
    /** The last line that was told, and to which patterns. */
    matched?: { offset: number; names: string[] }
  }
}

/** By `id`, or else all the live jobs with the `tag`. */
type Target = { id: JobId; tag?: string | undefined } | { id?: undefined; tag: string }

/** What an owner actor takes. A `tag` comes back on every event that the command leads to. */
export type OwnerCommand =
  { type: 'job.start'; job: JobStart<unknown>; tag?: string | undefined } | (JobCommand & Target)

/** What it sends its parent. */
export type OwnerEvent =
  | { type: 'job.started'; id: JobId; tag: string | undefined }
  | Refused
  | { type: 'job.detached'; snapshot: JobSnapshot; tag: string | undefined }
  | ({ type: 'job.done'; tag: string | undefined } & JobResult)

export interface OwnerInput {
  /** Default: an id that no other actor has. */
  id?: string | undefined
}

export type OwnerSnapshot = Snapshot<undefined> & {
  context: {
    /** Only an id that was chosen. */
    id?: string | undefined
    /** The jobs that events started, until they end. */
    live: { job: JobSnapshot; tail: string; tag: string | undefined }[]
    /** The starts that wait for the jobs of the actor that this one replaces. */
    waiting?: { tag: string | undefined }[] | undefined
  }
}

export function refused(error: unknown, tag?: string): Refused {
  return { type: 'job.refused', error, message: describe(error), tag }
}
