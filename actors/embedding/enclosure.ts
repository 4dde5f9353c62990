// How the actors inside an `actorJob` find the job that they run in.
import type { AnyActorRef } from 'xstate'
import type { JobRegistry, RunningJob } from '../../machines/contract/registry.js'
import { ancestorsOf } from '../xstate/actor-tree.js'

/** For an actor that runs as a job: the registry as that job sees it. */
export const registriesOfJobs = new WeakMap<AnyActorRef, JobRegistry>()

/** The actor that is starting a job, by the second argument of its `run`. */
export const starters = new WeakMap<RunningJob, AnyActorRef>()

export function enclosingRegistry(actor: AnyActorRef): JobRegistry | undefined {
  return [actor, ...ancestorsOf(actor)].map((each) => registriesOfJobs.get(each)).find(Boolean)
}
