// When an action throws, XState errors that actor and leaves its children running. An observer of the actor would learn
// of it, but would also keep XState from reporting an error that nobody else handles. So this inspects the system.
import type { AnyActorRef, Subscription } from 'xstate'
import type { Undo } from '../../machines/contract/owner.js'
import { ancestorsOf } from './actor-tree.js'

interface Watch {
  readonly listenersByActor: Map<AnyActorRef, Set<() => void>>
  readonly subscription: Subscription
  /** Looks at the actor once the events that are on their way to it have been handled. */
  checkSoon(actor: AnyActorRef): void
}

const watches = new WeakMap<AnyActorRef['system'], Watch>()

/** Calls the listener a microtask after any of the actor's ancestors has crashed. */
export function onAncestorCrash(actor: AnyActorRef, listener: () => void): Undo {
  const { system } = actor
  const ancestors = ancestorsOf(actor)
  if (ancestors.length === 0) return () => {}
  const watch = watches.get(system) ?? startWatching(system)
  const { listenersByActor } = watch
  for (const ancestor of ancestors) {
    listenersByActor.set(ancestor, (listenersByActor.get(ancestor) ?? new Set()).add(listener))
    // It may be in the middle of an event now.
    watch.checkSoon(ancestor)
  }
  return () => {
    for (const ancestor of ancestors) {
      const listeners = listenersByActor.get(ancestor)
      if (listeners?.delete(listener) && listeners.size === 0) listenersByActor.delete(ancestor)
    }
    if (listenersByActor.size > 0 || watches.get(system) !== watch) return
    watch.subscription.unsubscribe()
    watches.delete(system)
  }
}

function startWatching(system: AnyActorRef['system']): Watch {
  const listenersByActor: Watch['listenersByActor'] = new Map()
  const suspects = new Set<AnyActorRef>()
  const check = (): void => {
    for (const actor of suspects) {
      suspects.delete(actor)
      if (actor.getSnapshot().status !== 'error') continue
      for (const listener of listenersByActor.get(actor) ?? []) listener()
    }
  }
  const checkSoon = (actor: AnyActorRef): void => {
    if (suspects.size === 0) void Promise.resolve().then(check)
    suspects.add(actor)
  }
  const subscription = system.inspect(({ type, actorRef }) => {
    if (type === '@xstate.event' && listenersByActor.has(actorRef as AnyActorRef))
      checkSoon(actorRef as AnyActorRef)
  })
  const watch = { listenersByActor, subscription, checkSoon }
  watches.set(system, watch)
  return watch
}
