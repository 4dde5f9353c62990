// XState stops an invocation and starts the one that replaces it in the same step. Their jobs must not overlap.
import type { AnyActorRef } from 'xstate'
import { ancestorsOf } from '../xstate/actor-tree.js'

export interface Turn {
  /** Set if the jobs of an earlier actor at this place in the tree may still be there. */
  readonly ahead: Promise<unknown> | undefined
  /** The actor has ended, and its jobs have gone or will have when the promise resolves. */
  end(gone: Promise<unknown> | undefined): void
}

interface Holder {
  leaving?: Promise<unknown>
}

const holdersBySystem = new WeakMap<AnyActorRef['system'], Map<string, Holder>>()

export function takeTurn(actor: AnyActorRef): Turn {
  const holders = holdersBySystem.get(actor.system) ?? new Map<string, Holder>()
  holdersBySystem.set(actor.system, holders)
  const place = JSON.stringify([actor, ...ancestorsOf(actor)].map(({ id }) => id))
  const earlier = holders.get(place)
  const mine: Holder = {}
  holders.set(place, mine)
  // An actor that was busy when it was stopped ends a moment from now. One that still runs then is not being replaced.
  let ahead = earlier && Promise.resolve().then(() => earlier.leaving)
  void ahead?.then(() => (ahead = undefined))
  const vacate = () => holders.get(place) === mine && holders.delete(place)
  return {
    ahead,
    end(gone) {
      if (ahead || gone) mine.leaving = Promise.all([ahead, gone]).then(vacate)
      else vacate()
    },
  }
}
