import type { AnyActorRef } from 'xstate'
import type { JobRegistry, RunningJob } from '../../machines/contract/registry.js'
import { ancestorsOf } from '../xstate/actor-tree.js'

/** The job that an actor runs as, for the actors below it. */
export interface Enclosure {
  readonly jobs: JobRegistry | undefined
  /** The job ends only when these have resolved. */
  readonly leaving: Set<Promise<unknown>>
}

export const enclosures = new WeakMap<AnyActorRef, Enclosure>()

/** The actor that is starting a job, by the second argument of its `run`. */
export const starters = new WeakMap<RunningJob, AnyActorRef>()

export function enclosureOf(actor: AnyActorRef): Enclosure | undefined {
  return [actor, ...ancestorsOf(actor)].map((each) => enclosures.get(each)).find(Boolean)
}

/** Has the enclosing job, if there is one, wait for something that is going. */
export function holdOpen(enclosure: Enclosure | undefined, gone: Promise<unknown> | undefined): void {
  if (!enclosure || !gone) return
  enclosure.leaving.add(gone)
  void gone.then(() => enclosure.leaving.delete(gone))
}
