// Ties what an actor holds to its life, however that ends.
import type { AnyActorRef } from 'xstate'
import { ancestorsOf, isOrphaned, onAncestorCrash, stopChild, watchForUnmount } from '../xstate-internals.js'

/** The reason is for the jobs that it kills. */
export type Cleanup = (reason: string) => void

const ties = new WeakMap<AnyActorRef, { cleanup: Cleanup; isUnmounting(): boolean; unwatch(): void }>()

/** For an actor that is starting. One that StrictMode has only just stopped keeps what it had, and begins nothing. */
export function tie(actor: AnyActorRef, begin: () => Cleanup): void {
  const isUnmounting = watchForUnmount(actor)
  const cleanup = ties.get(actor)?.cleanup ?? begin()
  const unwatch = onAncestorCrash(actor, () => stopChild(actor))
  ties.set(actor, { cleanup, isUnmounting, unwatch })
  // Beginning runs user code, which may have crashed an ancestor before we were watching.
  if (isOrphaned(actor)) stopChild(actor)
}

/** For an actor that has ended. */
export function untie(actor: AnyActorRef): void {
  const held = ties.get(actor)
  if (!held) return
  held.unwatch()
  const reason = reasonFor(actor)
  const end = () => ties.get(actor) === held && ties.delete(actor) && held.cleanup(reason)
  if (held.isUnmounting()) void Promise.resolve().then(end)
  else end()
}

function reasonFor(actor: AnyActorRef): string {
  const [parent, ...above] = ancestorsOf(actor).map((ancestor) => ancestor.getSnapshot().status as string)
  if ([parent, ...above].includes('error')) return 'actor crashed'
  return parent === 'active' || parent === 'done' ? 'state left' : 'actor stopped'
}
