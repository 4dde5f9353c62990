import { createActor } from 'xstate'
import type { Actor, AnyActorLogic, AnyActorRef, InputFrom } from 'xstate'
import { hideEndFromParent } from '../../../actors/internal.js'

/** An actor in the agent's tree, whose ending is for whoever awaits it. It may outlast the agent, and cannot crash it. */
export function createUnder<Logic extends AnyActorLogic>(
  parent: AnyActorRef | undefined,
  id: string,
  logic: Logic,
  input?: InputFrom<Logic>,
): Actor<Logic> {
  const actor = createActor(logic as AnyActorLogic, { id, input, ...(parent && { parent }) })
  const hideEnd = () => hideEndFromParent(actor)
  actor.subscribe({ complete: hideEnd, error: hideEnd })
  return actor as Actor<Logic>
}
