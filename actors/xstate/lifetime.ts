// Ties what an actor holds to the actor's life, however that ends.
import type { AnyActorRef } from 'xstate'
import { ancestorsOf, isActive, stopActor } from './actor-tree.js'
import { onAncestorCrash } from './ancestor-crashes.js'

/** The reason is for the jobs that it kills. */
export type Cleanup = (reason: string) => void

interface Lifetime {
  cleanup: Cleanup
  stopWatching(): void
}

const lifetimes = new WeakMap<AnyActorRef, Lifetime>()

/** Trees that React has stopped. It puts their snapshots back afterwards, so they look as if they were running. */
const unmounted = new WeakSet<AnyActorRef['system']>()

/** Whether any ancestor has ended. */
export function isOrphaned(actor: AnyActorRef): boolean {
  return ancestorsOf(actor).some((ancestor) => !isActive(ancestor) || unmounted.has(actor.system))
}

/** Whether it is going because a machine has finished or left its state, and not because the whole tree was stopped or crashed. */
export function isOverForGood(actor: AnyActorRef): boolean {
  const statuses = ancestorsOf(actor).map((ancestor) => ancestor.getSnapshot().status as string)
  const isGoing = statuses.some((status) => status !== 'active') || actor.getSnapshot().status === 'stopped'
  const isRootWell = statuses.at(-1) === 'active' || statuses.at(-1) === 'done'
  return isGoing && isRootWell && !statuses.includes('error') && !unmounted.has(actor.system)
}

/**
 * Call this as the actor starts, and `endLifetime` when it is no longer active. `begin` acquires what the actor holds.
 * It is not called for an actor that StrictMode has only just stopped, which keeps what it had.
 */
export function bindLifetime(actor: AnyActorRef, begin: () => Cleanup): void {
  unmounted.delete(actor.system)
  const cleanup = lifetimes.get(actor)?.cleanup ?? begin()
  const stopWatchingAncestors = onAncestorCrash(actor, () => stopActor(actor))
  const observer = actor.subscribe({ complete: () => cleanUp(actor, reasonFor(actor)) })
  const stopWatching = (): void => {
    stopWatchingAncestors()
    observer.unsubscribe()
  }
  lifetimes.get(actor)?.stopWatching()
  lifetimes.set(actor, { cleanup, stopWatching })
  // `begin` runs user code, which may have ended an ancestor.
  if (isOrphaned(actor)) stopActor(actor)
}

/**
 * After an ordinary stop, the observer above cleans up. React hides a stop from observers, because it may start the
 * actor again at once. If it has not done so a microtask later, the tree was really unmounted.
 */
export function endLifetime(actor: AnyActorRef): void {
  const [lifetime, reason] = [lifetimes.get(actor), reasonFor(actor)]
  if (actor.getSnapshot().status !== 'stopped') return cleanUp(actor, reason)
  void Promise.resolve().then(() => {
    if (!lifetime || lifetimes.get(actor) !== lifetime) return
    unmounted.add(actor.system)
    cleanUp(actor, reason)
  })
}

function cleanUp(actor: AnyActorRef, reason: string): void {
  const lifetime = lifetimes.get(actor)
  lifetimes.delete(actor)
  lifetime?.stopWatching()
  lifetime?.cleanup(reason)
}

function reasonFor(actor: AnyActorRef): string {
  const [parent, ...above] = ancestorsOf(actor).map((ancestor) => ancestor.getSnapshot().status as string)
  if ([parent, ...above].includes('error')) return 'actor crashed'
  return parent === 'active' || parent === 'done' ? 'state left' : 'actor stopped'
}
