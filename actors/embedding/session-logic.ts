import type { ActorLogic, AnyActorRef, AnyActorScope, EventObject, Snapshot } from 'xstate'
import { sendToParent } from '../xstate/actor-tree.js'
import { bindLifetime, endLifetime, isOrphaned, type Cleanup } from '../xstate/lifetime.js'
import { stopEventType } from '../xstate/unpublished.js'

/** What a running actor does, outside its snapshot. */
export interface Session<Command> {
  obey(command: Command): void
  end: Cleanup
}

export interface Beginning<State, Input> {
  self: AnyActorRef
  system: AnyActorScope['system']
  state: State
  /** A restored actor has no input. */
  origin: { input: Input } | 'restored'
  /** Changes the snapshot, and then tells the parent, which may persist it as it reacts. */
  update(this: void, type: string, change: Change<State>, news?: EventObject): void
}

type Change<State> = (state: State) => State

/** Kept out of the events, which inspectors see. */
const updates = new WeakMap<
  EventObject,
  { change: (state: never) => unknown; news: EventObject | undefined }
>()

/** Actor logic whose session begins when it starts, and ends once: when it finishes or stops, or an ancestor crashes. */
export function sessionLogic<State extends Snapshot<unknown>, Command extends EventObject, Input>(behaviour: {
  initial: State
  begin(beginning: Beginning<State, Input>): Session<Command>
  persist(state: State): Snapshot<unknown>
  restore(persisted: State): State
}): ActorLogic<State, Command, Input> {
  // The input is kept out of the snapshot, which is persisted and inspected.
  const origins = new WeakMap<AnyActorRef, { input: Input }>()
  const sessions = new WeakMap<AnyActorRef, Session<Command>>()
  return {
    getInitialSnapshot({ self }, input) {
      origins.set(self, { input })
      return behaviour.initial
    },
    start: (state, { self, system }) =>
      bindLifetime(self, () => {
        const origin = origins.get(self) ?? 'restored'
        origins.delete(self)
        let isOver = false
        const update: Beginning<State, Input>['update'] = (type, change, news) => {
          const event = { type }
          updates.set(event, { change, news })
          // While a tree is being stopped, a shutdown can reach this actor's job before the stop reaches the actor.
          if (!isOver && !isOrphaned(self)) (self as AnyActorRef).send(event)
        }
        const session = behaviour.begin({ self, system, state, origin, update })
        sessions.set(self, session)
        return (reason) => {
          isOver = true
          sessions.delete(self)
          session.end(reason)
        }
      }),
    transition(state, event, { self, defer }) {
      if (state.status !== 'active') return state
      const { change, news } = updates.get(event) ?? {}
      const isStop = event.type === stopEventType
      if (!change && !isStop) sessions.get(self)?.obey(event)
      const next = (isStop ? { ...state, status: 'stopped' } : (change?.(state as never) ?? state)) as State
      if (next.status !== 'active') defer(() => endLifetime(self))
      if (news) defer(() => sendToParent(self, news))
      return next
    },
    getPersistedSnapshot: (state) => behaviour.persist(state),
    restoreSnapshot: (persisted) => behaviour.restore(persisted as State),
  }
}
