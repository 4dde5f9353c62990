import { createActor } from 'xstate'
import type { Actor, ActorLogic, AnyActorLogic, AnyActorRef, AnyActorScope } from 'xstate'
import type { NonReducibleUnknown, SnapshotFrom } from 'xstate'
import type { agentMachine } from '../../../machines/agent/agent-machine.js'
import type { AgentCommand, AgentNews } from '../../../machines/agent/agent-setup.js'

export type AgentLogic = ActorLogic<
  SnapshotFrom<typeof agentMachine>,
  AgentCommand,
  NonReducibleUnknown,
  AnyActorScope['system'],
  AgentNews
>

/** An actor in the agent's tree, whose ending is for whoever awaits it. It may outlast the agent, and cannot crash it. */
export function createUnder<Logic extends AnyActorLogic>(
  parent: AnyActorRef | undefined,
  id: string,
  logic: Logic,
): Actor<Logic> {
  const actor = createActor(logic as AnyActorLogic, { id, ...(parent && { parent }) })
  // XState tells observers of an actor's end before it tells the parent.
  const cutLoose = () => delete actor._parent
  actor.subscribe({ complete: cutLoose, error: cutLoose })
  return actor as Actor<Logic>
}
