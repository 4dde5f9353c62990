// The only file of the core that touches what XState does not publish. It patches no method.
import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot, AnyTransitionDefinition } from 'xstate'

/** The event that actor logic receives when its actor is stopped. */
export const stopEventType = 'xstate.stop'

export function isActive(actor: AnyActorRef): boolean {
  return actor.getSnapshot().status === 'active'
}

/** Trees that React has stopped. It puts their snapshots back, so they look as if they were running. */
const unmounted = new WeakSet<AnyActorRef['system']>()

/** From the parent up. */
export function ancestorsOf({ _parent: parent }: AnyActorRef): AnyActorRef[] {
  return parent ? [parent, ...ancestorsOf(parent)] : []
}

/** Whether any ancestor has ended. */
export function isOrphaned(actor: AnyActorRef): boolean {
  return ancestorsOf(actor).some((ancestor) => !isActive(ancestor) || unmounted.has(actor.system))
}

/**
 * For an actor that is starting. The function that it gives says, as the actor stops, whether React is stopping it,
 * and so may start it again at once. `@xstate/react` gives each actor a new set of observers just before.
 */
export function watchForUnmount(actor: AnyActorRef): () => boolean {
  const observers = observersOf(actor)
  unmounted.delete(actor.system)
  return () => observersOf(actor) !== observers && Boolean(unmounted.add(actor.system))
}

/** Such as `deploy.building`, or `deploy.building: server` for an actor that was given an id. */
export function placeOf(actor: AnyActorRef): string {
  const { machine, _nodes: states = [] } = (actor._parent?.getSnapshot() ?? {}) as Partial<AnyMachineSnapshot>
  if (!machine) return actor.id
  const state = states.find(({ invoke }) => invoke.some(({ id }) => id === actor.id))
  const place = [machine.id, ...(state?.path ?? [])].join('.')
  return state && actor.id.endsWith(`.${state.id}`) ? place : `${place}: ${actor.id}`
}

/** Its parent is then not told of its end, and it can be stopped as a root can. */
export function cutLoose(actor: AnyActorRef): void {
  // Deleting it would make the actor a slower kind of object.
  actor._parent = undefined as never
}

/** Stops an actor that has a parent, as the parent would. */
export function stopChild(actor: AnyActorRef): void {
  ;(actor as unknown as { _stop(): void })._stop()
}

export function sendToParent(actor: AnyActorRef, event: AnyEventObject): void {
  if (actor._parent && isActive(actor._parent)) actor._parent.send(event)
}

/** What an `assign` action would change in the context, as a function. Undefined for any other action. */
export function assignerOf(action: unknown): ((args: object) => object) | undefined {
  const { assignment } = action as { assignment?: Record<string, unknown> | ((args: object) => object) }
  if (typeof assignment !== 'object') return assignment
  const fields = Object.entries(assignment)
  return (args) => {
    const changes: Record<string, unknown> = {}
    for (const [name, value] of fields) changes[name] = typeof value === 'function' ? value(args) : value
    return changes
  }
}

/** Tells inspectors of a step that XState did not work out this time. */
export function showMicrostep(
  actorRef: AnyActorRef,
  event: AnyEventObject,
  snapshot: AnyMachineSnapshot,
  _transitions: AnyTransitionDefinition[],
): void {
  const system = actorRef.system as unknown as { _sendInspectionEvent(event: object): void }
  system._sendInspectionEvent({ type: '@xstate.microstep', actorRef, event, snapshot, _transitions })
}

interface CrashWatch {
  readonly listeners: Set<() => void>
  unsubscribe(): void
}

const observersOf = (actor: AnyActorRef) => (actor as unknown as { observers: Set<unknown> }).observers

/** By the set of observers that the watch is in. */
const crashWatches = new WeakMap<Set<unknown>, CrashWatch>()

/**
 * When an action throws, XState errors that actor and leaves its children running. This tells a descendant, and
 * returns its undo function.
 */
export function onAncestorCrash(actor: AnyActorRef, listener: () => void): () => void {
  const ancestor = actor._parent
  if (!ancestor) return () => {}
  const watch = crashWatches.get(observersOf(ancestor)) ?? watchForCrash(ancestor)
  watch.listeners.add(listener)
  const undoAbove = onAncestorCrash(ancestor, listener)
  return () => {
    undoAbove()
    if (watch.listeners.delete(listener) && watch.listeners.size === 0) watch.unsubscribe()
  }
}

function watchForCrash(ancestor: AnyActorRef): CrashWatch {
  const observers = observersOf(ancestor)
  const others = [...observers]
  observers.clear()
  const listeners = new Set<() => void>()
  const subscription = ancestor.subscribe({
    error(error) {
      // XState reports a root's crash only if nobody observes it, and we must not count as somebody.
      const unobserved = !ancestor._parent && observers.size === 1
      for (const listener of listeners) listener()
      if (unobserved) throw error
    },
  })
  // We go first, because an observer such as `waitFor` leaves as it handles the error and would not be counted.
  for (const other of others) observers.add(other)
  const unsubscribe = (): void => {
    subscription.unsubscribe()
    crashWatches.delete(observers)
  }
  const watch = { listeners, unsubscribe }
  crashWatches.set(observers, watch)
  return watch
}
