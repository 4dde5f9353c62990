// All that this package takes from XState beyond its documented API. Each of these has a test that bears its name.
import type { AnyActorRef } from 'xstate'

/** The event that actor logic receives when its actor is stopped. An actor that is sent it stops, even a child. */
export const stopEventType = 'xstate.stop'

/** XState documents the `parent` option, but no way to read it back. */
export function parentOf(actor: AnyActorRef): AnyActorRef | undefined {
  return actor._parent
}

/** XState then does not tell the parent of the actor's end. An observer's `complete` or `error` is not too late. */
export function detachFromParent(actor: AnyActorRef): void {
  // Deleting the field would make the actor a slower kind of object.
  actor._parent = undefined as never
}
