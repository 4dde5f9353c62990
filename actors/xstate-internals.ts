// The only file of the core that touches what XState does not publish. It patches no method.
import type { AnyActorRef, AnyEventObject } from 'xstate'

/** The event that actor logic receives when its actor is stopped. */
export const stopEventType = 'xstate.stop'

export function isActive(actor: AnyActorRef): boolean {
  return actor.getSnapshot().status === 'active'
}

/** Whether any ancestor has ended. */
export function isOrphaned({ _parent: parent }: AnyActorRef): boolean {
  return parent !== undefined && (!isActive(parent) || isOrphaned(parent))
}

/** Its parent is then not told of its end, and it can be stopped as a root can. */
export function cutLoose(actor: AnyActorRef): void {
  delete actor._parent
}

export function sendToParent(actor: AnyActorRef, event: AnyEventObject): void {
  if (actor._parent && isActive(actor._parent)) actor._parent.send(event)
}

interface CrashWatch {
  readonly listeners: Set<() => void>
  unsubscribe(): void
}

const crashWatches = new WeakMap<AnyActorRef, CrashWatch>()

/**
 * When an action throws, XState errors that actor and leaves its children running. This tells a descendant, and
 * returns its undo function.
 */
export function onAncestorCrash(actor: AnyActorRef, listener: () => void): () => void {
  const ancestor = actor._parent
  if (!ancestor) return () => {}
  const watch = crashWatches.get(ancestor) ?? watchForCrash(ancestor)
  watch.listeners.add(listener)
  const undoAbove = onAncestorCrash(ancestor, listener)
  return () => {
    undoAbove()
    if (watch.listeners.delete(listener) && watch.listeners.size === 0) watch.unsubscribe()
  }
}

function watchForCrash(ancestor: AnyActorRef): CrashWatch {
  const internals = ancestor as unknown as { observers: ReadonlySet<unknown> }
  const others = [...internals.observers]
  internals.observers = new Set()
  const listeners = new Set<() => void>()
  const subscription = ancestor.subscribe({
    error(error) {
      // XState reports a root's crash only if nobody observes it, and we must not count as somebody.
      const unobserved = !ancestor._parent && internals.observers.size === 1
      for (const listener of listeners) listener()
      if (unobserved) throw error
    },
  })
  // We go first, because an observer such as `waitFor` leaves as it handles the error and would not be counted.
  internals.observers = new Set([...internals.observers, ...others])
  const unsubscribe = (): void => {
    subscription.unsubscribe()
    crashWatches.delete(ancestor)
  }
  const watch = { listeners, unsubscribe }
  crashWatches.set(ancestor, watch)
  return watch
}
