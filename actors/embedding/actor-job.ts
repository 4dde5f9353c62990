import { createActor } from 'xstate'
import type { AnyActorLogic, AnyActorRef, InputFrom, OutputFrom, RequiredActorOptionsKeys } from 'xstate'
import type { AsJson } from '../../machines/contract/job.js'
import type { JobDeclaration, JobOutcome } from '../../machines/contract/producer.js'
import type { JobStart } from '../../machines/contract/registry.js'
import { describe, rules } from '../../machines/validation.js'
import { checked } from '../job-error.js'
import { internalsOf } from '../registry-api.js'
import { stopActor } from '../xstate/actor-tree.js'
import { detachFromParent } from '../xstate/unpublished.js'
import { registriesOfJobs, starters } from './enclosure.js'
import { waitForJobs } from './turns.js'

/** The fields of a job's declaration, and the actor's `input`. `kind` is `actor` by default. */
export type ActorJobOptions<Logic extends AnyActorLogic> = Omit<JobDeclaration, 'kind' | 'persist'> &
  Partial<Pick<JobDeclaration, 'kind'>> &
  ('input' extends RequiredActorOptionsKeys<Logic>
    ? { input: InputFrom<Logic> }
    : { input?: InputFrom<Logic> })

/**
 * Runs a machine, a promise or a callback actor as a job, of the kind `actor` unless another is given. Its output is
 * the job's `data`, an error fails the job, and a kill stops it. The jobs that it invokes are the job's own.
 */
export function actorJob<Logic extends AnyActorLogic>(
  logic: Logic,
  options: ActorJobOptions<Logic>,
): JobStart<AsJson<OutputFrom<Logic>>> {
  checked('logic', logic, rules.actorLogic)
  const { input, kind = 'actor', ...declaration } = { ...options }
  type Outcome = JobOutcome<AsJson<OutputFrom<Logic>>>
  return {
    ...declaration,
    kind,
    run(_stored, self) {
      const parent = self && starters.get(self)
      const place = parent ? { parent } : self && { clock: internalsOf(self.jobs).runtime.clock }
      const actor = createActor(logic as AnyActorLogic, { input, ...place })
      if (self) registriesOfJobs.set(actor, self.jobs)
      let reason: string | undefined
      const ended = new Promise<Outcome>((resolve) => {
        // XState tells observers of an actor's end before it would tell the parent, which hears through the job.
        const end = (outcome: Outcome): void => {
          detachFromParent(actor)
          resolve(outcome)
        }
        actor.subscribe({
          complete() {
            const { status, output } = actor.getSnapshot() as { status: string; output: Outcome['data'] }
            end(
              status === 'done'
                ? { status: 'completed', data: output }
                : { status: 'killed', detail: reason },
            )
          },
          error(error) {
            // XState leaves the children of an actor that throws running.
            const { children = {} } = actor.getSnapshot() as { children?: Record<string, AnyActorRef> }
            Object.values(children).forEach(stopActor)
            end({ status: 'failed', detail: describe(error), error })
          },
        })
      })
      actor.start()
      return {
        done: ended.then((outcome) => waitForJobs(actor).then(() => outcome)),
        cancel(why) {
          reason ??= why || 'stopped on request'
          stopActor(actor)
        },
      }
    },
  }
}
