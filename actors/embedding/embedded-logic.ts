// The actor logic that `fromJob`, `fromJobs`, `fromOwner` and `fromJobTools` are all made of.
import type { ActorLogic, AnyActorRef, AnyEventObject, EventObject, Snapshot } from 'xstate'
import { sendToParent } from '../xstate/actor-tree.js'
import { bindLifetime, endLifetime, isOrphaned } from '../xstate/lifetime.js'
import { afterUpdate, parentOf, stopEventType } from '../xstate/unpublished.js'
import { Session } from './session.js'

type State = Snapshot<unknown> & { context: object }
type Change<Of> = (state: Of) => Of

/** A running actor, as its behaviour sees it. */
export interface EmbeddedActor<Of extends State, Input> {
  readonly self: AnyActorRef
  readonly session: Session
  /** The snapshot that it began with. */
  readonly state: Of
  readonly isRestored: boolean
  /** Undefined if it was restored from a snapshot that does not have its input. */
  readonly origin: { input: Input } | undefined
  /** Changes the context, and then sends the parent the news. The parent may persist this actor as it reacts. */
  update(this: void, change: (context: Of['context']) => Partial<Of['context']>, news?: AnyEventObject): void
  finish(this: void, output: unknown): void
  fail(this: void, error: unknown): void
}

export interface Behaviour<Of extends State, Command, Input> {
  initial: Of
  /** Called as the actor starts. It gives the handler of the events that the actor is sent. */
  begin(actor: EmbeddedActor<Of, Input>): (command: Command) => void
  /** Whether a restored actor would need its input. Otherwise that is left out, as it may be large or secret. */
  needsInput?(state: Of): boolean
  persist(state: Of): Snapshot<unknown>
  restore(persisted: Of): Of
}

/** These are kept out of the events and snapshots, which inspectors see. */
const changes = new WeakMap<
  EventObject,
  { change: (state: never) => unknown; afterwards?: (() => void) | undefined }
>()

/**
 * An actor that ends in the middle of its parent's step can be persisted before the parent has heard of that, and XState
 * would not tell a restored parent. So until the parent moves on, this gives the snapshot from before the ending.
 */
const beforeUnheardEnding = new WeakMap<State, () => State | undefined>()

/** Its session begins when it starts, and ends once: when it finishes or stops, or an ancestor crashes. */
export function embeddedLogic<
  Of extends State,
  Command extends EventObject,
  Input,
  Emitted extends EventObject,
>(behaviour: Behaviour<Of, Command, Input>): ActorLogic<Of, Command, Input, AnyActorRef['system'], Emitted> {
  // By snapshot, because `getPersistedSnapshot` is not told whose it has.
  const origins = new WeakMap<Of, { input: Input } | undefined>()
  const withOrigin = (state: Of, origin: { input: Input } | undefined) => (origins.set(state, origin), state)
  const fresh = new WeakSet<AnyActorRef>()
  const handlers = new WeakMap<AnyActorRef, (command: Command) => void>()

  return {
    getInitialSnapshot({ self }, input) {
      fresh.add(self)
      return withOrigin({ ...behaviour.initial }, { input })
    },
    start: (state, { self, emit }) =>
      bindLifetime(self, () => {
        const session = new Session(self)
        const { whileBusy, ...updaters } = updatersOf<Of>(self, session, emit as (event: EventObject) => void)
        const actor = {
          self,
          session,
          state,
          isRestored: !fresh.delete(self),
          origin: origins.get(state),
          ...updaters,
        }
        try {
          const handle = whileBusy(() => behaviour.begin(actor))
          handlers.set(self, (command) => whileBusy(() => handle(command)))
        } catch (error) {
          session.end('its actor could not start')
          throw error
        }
        return (reason) => {
          handlers.delete(self)
          session.end(reason)
        }
      }),
    transition(state, event, scope) {
      const { self } = scope
      if (state.status !== 'active') return state
      const { change, afterwards } = changes.get(event) ?? {}
      const isStop = event.type === stopEventType
      if (!change && !isStop) afterUpdate(scope, () => handlers.get(self)?.(event))
      const next = (isStop ? { ...state, status: 'stopped' } : (change?.(state as never) ?? state)) as Of
      if (next.status !== 'active') afterUpdate(scope, () => endLifetime(self))
      if (afterwards) afterUpdate(scope, afterwards)
      return withOrigin(next, origins.get(state))
    },
    getPersistedSnapshot(latest) {
      const state = (beforeUnheardEnding.get(latest)?.() ?? latest) as Of
      const origin = origins.get(state)
      const isKept = origin && behaviour.needsInput?.(state) && isPlainJson(origin.input)
      return { ...behaviour.persist(state), ...(isKept && { origin }) }
    },
    restoreSnapshot(persisted) {
      const { origin, ...state } = persisted as Of & { origin?: { input: Input } }
      return withOrigin(behaviour.restore(state as unknown as Of), origin)
    },
  }
}

function updatersOf<Of extends State>(
  self: AnyActorRef,
  session: Session,
  emit: (event: EventObject) => void,
) {
  let isBusy = false
  const send = (type: string, change: Change<Of>, news?: AnyEventObject): void => {
    // While a tree is being stopped, a shutdown can reach this actor's job before the stop reaches the actor.
    if (session.hasEnded || isOrphaned(self)) return
    const tell =
      news &&
      (() => {
        const event = { ...news, from: self.id }
        if (event.type.startsWith('job.')) emit(event)
        sendToParent(self, event)
      })
    // The news goes out once this actor is free again, if it can. Then a command with which the parent answers has
    // been carried out by the time that the parent is persisted.
    const event = { type }
    changes.set(event, { change, afterwards: isBusy ? tell : undefined })
    const wasBusy = isBusy
    self.send(event)
    if (!wasBusy && !session.hasEnded) tell?.()
  }
  const end = (type: string, ending: object): void => {
    const parent = isBusy ? parentOf(self) : undefined
    const unaware: unknown = parent?.getSnapshot()
    send(type, (state) => {
      const ended = { ...state, ...ending }
      if (parent) beforeUnheardEnding.set(ended, () => (parent.getSnapshot() === unaware ? state : undefined))
      return ended
    })
  }
  const updaters: Pick<EmbeddedActor<Of, never>, 'update' | 'finish' | 'fail'> = {
    update: (change, news) =>
      send(
        'jobs.changed',
        (state) => ({ ...state, context: { ...state.context, ...change(state.context) } }),
        news,
      ),
    finish: (output) => end('jobs.finished', { status: 'done', output }),
    fail: (error) => end('jobs.failed', { status: 'error', error }),
  }
  const whileBusy = <Result>(step: () => Result): Result => {
    isBusy = true
    try {
      return step()
    } finally {
      isBusy = false
    }
  }
  return { ...updaters, whileBusy }
}

/** Whether a value comes back from JSON as it was. A client or a class's instance would take its secrets with it. */
export function isPlainJson(value: unknown, above: unknown[] = []): boolean {
  if (value === undefined || value === null || ['string', 'boolean'].includes(typeof value)) return true
  if (typeof value !== 'object') return Number.isFinite(value)
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
  return (
    isPlain &&
    !above.includes(value) &&
    Object.values(value).every((each) => isPlainJson(each, [...above, value]))
  )
}
