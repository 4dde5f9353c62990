import type { ActorLogic, AnyActorRef, AnyActorScope, EventObject, Snapshot } from 'xstate'
import { isOrphaned, onAncestorCrash, stopEventType } from '../xstate-internals.js'

interface Behaviour<State, Event, Input> {
  initial: State
  /** Returns the clean-up. A restored actor has no input. */
  start(state: State, scope: AnyActorScope, origin: { input: Input } | 'restored'): () => void
  transition(state: State, event: Event, scope: AnyActorScope): State
}

/** Actor logic whose clean-up runs once, whether the actor finishes, is stopped, or an ancestor crashes. */
export function withCleanup<State extends Snapshot<unknown>, Event extends EventObject, Input>(
  behaviour: Behaviour<State, Event, Input>,
): ActorLogic<State, Event, Input> {
  // The input is kept out of the snapshot, which is persisted and inspected.
  const origins = new WeakMap<AnyActorRef, { input: Input }>()
  const cleanups = new WeakMap<AnyActorRef, () => void>()
  return {
    getInitialSnapshot({ self }, input) {
      origins.set(self, { input })
      return behaviour.initial
    },
    start(state, scope) {
      const release = behaviour.start(state, scope, origins.get(scope.self) ?? 'restored')
      const cleanup = (): void => {
        if (!cleanups.delete(scope.self)) return
        unwatch()
        release()
      }
      cleanups.set(scope.self, cleanup)
      const unwatch = onAncestorCrash(scope.self, cleanup)
      // Starting runs user code, which may have crashed an ancestor before we were watching.
      if (isOrphaned(scope.self)) cleanup()
    },
    transition(state, event, scope) {
      if (state.status !== 'active') return state
      const next: State =
        event.type === stopEventType
          ? { ...state, status: 'stopped' }
          : behaviour.transition(state, event, scope)
      if (next.status !== 'active') scope.defer(() => cleanups.get(scope.self)?.())
      return next
    },
    getPersistedSnapshot: (state) => state,
    restoreSnapshot: (state) => state as State,
  }
}
