// All that this package takes from XState beyond its documented API. Each of these has a test that bears its name.
import type {
  Actor,
  AnyActorLogic,
  AnyActorRef,
  AnyActorScope,
  AnyStateMachine,
  AnyTransitionDefinition,
  InspectedMicrostepEvent,
} from 'xstate'

/** The event that actor logic receives when its actor is stopped. An actor that is sent it stops, even a child. */
export const stopEventType = 'xstate.stop'

/** XState documents the `parent` option, but no way to read it back. */
export function parentOf(actor: AnyActorRef): AnyActorRef | undefined {
  return actor._parent
}

/** XState then does not tell the parent of the actor's end. */
export function detachFromParent(actor: AnyActorRef): void {
  // Deleting the field would make the actor a slower kind of object.
  actor._parent = undefined as never
}

/**
 * For an observer's `complete` or `error`, right after which XState would tell the parent. The actor then gets its
 * parent back, because Stately's inspector looks for it only later, and would show a short-lived actor as a root.
 */
export function hideEndFromParent(actor: AnyActorRef): void {
  const parent = actor._parent
  detachFromParent(actor)
  void Promise.resolve().then(() => (actor._parent = parent as never))
}

/** The machine that the actor runs, if it runs one. Unlike its snapshot, this can be read while it is being created. */
export function machineOf(actor: AnyActorRef): AnyStateMachine | undefined {
  const { logic } = actor as Actor<AnyActorLogic>
  return 'root' in logic ? (logic as AnyStateMachine) : undefined
}

/** Whether XState made the id up, as it does with `x:3` or `0.release.build` for an actor that was given none. */
export function hasGeneratedId({ id, sessionId }: AnyActorRef): boolean {
  return id === sessionId || /^\d+\./.test(id)
}

/** The name of an action or a guard, without the prefix that marks XState's own actions: `assign`, for example. */
export function withoutBuiltInPrefix(type: string): string {
  return type.replace(/^xstate\./, '')
}

/** What an event's transition is written under, such as `onDone` or `after 500`. For a machine's own event, its type. */
export function writtenNameOf(eventType: string): string {
  const [, kind, delay] = /^xstate\.(done|error|snapshot|after)\.([^.]+)/.exec(eventType) ?? []
  if (kind === 'after') return `after ${delay}`
  return kind ? `on${kind[0]!.toUpperCase()}${kind.slice(1)}` : eventType
}

/** The transitions that an actor took in one microstep. */
export function transitionsOf(microstep: InspectedMicrostepEvent): AnyTransitionDefinition[] {
  return microstep._transitions
}

/** Logic that is the machine in all but these methods. That works while a machine has no `#private` fields. */
export function overrideMethods<Logic>(
  machine: AnyStateMachine,
  methods: Partial<Record<keyof AnyActorLogic, unknown>>,
): Logic {
  return Object.assign(Object.create(machine) as object, methods) as Logic
}

/** For logic that is making a snapshot: calls back once the actor has started and has that snapshot, before its observers. */
export function afterUpdate(scope: AnyActorScope, callback: () => void): void {
  scope.defer(callback)
}
