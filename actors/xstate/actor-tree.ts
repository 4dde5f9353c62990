// Questions about an actor's place among the others, and children that no machine has spawned.
import { createActor } from 'xstate'
import type { Actor, AnyActorLogic, AnyActorRef, AnyEventObject, AnyMachineSnapshot } from 'xstate'
import type { AnyStateNode, InputFrom, StateValue } from 'xstate'
import { hasGeneratedId, hideEndFromParent, parentOf, stopEventType } from './unpublished.js'

export function isActive(actor: AnyActorRef): boolean {
  return actor.getSnapshot().status === 'active'
}

/** From the parent up. */
export function ancestorsOf(actor: AnyActorRef): AnyActorRef[] {
  const parent = parentOf(actor)
  return parent ? [parent, ...ancestorsOf(parent)] : []
}

/**
 * An actor that inspectors show below `parent`, but whose end is not sent to it. That event would have a new type for
 * each id, and a machine keeps every type that it has seen for ever.
 */
export function createChild<Logic extends AnyActorLogic>(
  parent: AnyActorRef,
  id: string,
  logic: Logic,
  input?: InputFrom<Logic>,
): Actor<Logic> {
  const actor = createActor(logic as AnyActorLogic, { id, input, parent })
  actor.subscribe({ complete: () => hideEndFromParent(actor) })
  return actor as Actor<Logic>
}

/** `actor.stop()` refuses an actor that has a parent. */
export function stopActor(actor: AnyActorRef): void {
  if (isActive(actor)) actor.send({ type: stopEventType })
}

export function sendToParent(actor: AnyActorRef, event: AnyEventObject): void {
  const parent = parentOf(actor)
  if (parent && isActive(parent)) parent.send(event)
}

/** Such as `deploy.building`, or `deploy.building: server` for an actor that was given an id. */
export function placeOf(actor: AnyActorRef): string {
  const parent = parentOf(actor)
  const { machine } = (parent?.getSnapshot() ?? {}) as Partial<AnyMachineSnapshot>
  if (!parent || !machine) return actor.id
  const state = invokingState(parent, actor)
  const place = [machine.id, ...(state?.path ?? [])].join('.')
  return state && hasGeneratedId(actor) ? place : `${place}: ${actor.id}`
}

/** The active state that invokes the child. Undefined if the child was spawned, or the parent is no machine. */
export function invokingState(parent: AnyActorRef, child: AnyActorRef): AnyStateNode | undefined {
  const { machine, value } = parent.getSnapshot() as Partial<AnyMachineSnapshot>
  return (
    machine &&
    activeStates(machine.root, value).find(({ invoke }) => invoke.some(({ id }) => id === child.id))
  )
}

function activeStates(state: AnyStateNode, value: StateValue = {}): AnyStateNode[] {
  const below = typeof value === 'string' ? { [value]: {} } : value
  return [
    state,
    ...Object.entries(below).flatMap(([key, within]) => activeStates(state.states[key]!, within)),
  ]
}
