// Our charts as actor logic. It inherits from its chart, which lets an inspector find the definition.
import { initialTransition } from 'xstate'
import type { AnyActorRef, AnyActorScope, AnyMachineSnapshot, AnyStateMachine, EventObject } from 'xstate'
import { cutLoose } from './xstate-internals.js'

/** The effects that each actor's chart has named, until its interpreter takes them. */
export const namedBy = new WeakMap<AnyActorRef, string[]>()

export type Step = (
  snapshot: AnyMachineSnapshot,
  event: EventObject,
  scope: AnyActorScope,
) => AnyMachineSnapshot

/** A chart whose effects are noted for an `Interpreter`. */
export function interpreted<Machine extends AnyStateMachine>(chart: Machine, effects: object): Machine {
  const noting = Object.keys(effects).map((name) => [name, ({ self }: AnyActorScope) => note(self, name)])
  return chart.provide({ actions: Object.fromEntries(noting) as object }) as Machine
}

/**
 * For the actors below the registry's, whose effects say that they have ended. XState would say so too, with an event
 * of a new type for each id, and a machine caches each type that it sees.
 */
export function endingQuietly<Machine extends AnyStateMachine>(machine: Machine): Machine {
  const quiet: Step = (snapshot, event, scope) => {
    const next = machine.transition(snapshot, event, scope) as AnyMachineSnapshot
    if (next.status === 'done') cutLoose(scope.self)
    return next
  }
  return Object.assign(Object.create(machine) as Machine, { transition: quiet })
}

/** For a chart that begins alike whatever its input: entering it is worked out once, with a sample. */
export function withKnownBeginning<Machine extends AnyStateMachine>(logic: Machine, sample: object): Machine {
  const [initial, effects] = initialTransition(logic as AnyStateMachine, sample)
  const contextFrom = logic.config.context as (given: { input: object }) => object
  return Object.assign(logic, {
    getInitialSnapshot(scope: AnyActorScope, input: object) {
      replay(effects, scope)
      return { ...(initial as object), context: contextFrom({ input }) }
    },
  })
}

/** As XState runs an action, so that an inspector sees it. */
export function replay(effects: readonly { type: string }[], scope: AnyActorScope): void {
  for (const { type } of effects) {
    scope.actionExecutor({
      type,
      exec: () => note(scope.self, type),
      info: undefined as never,
      params: undefined,
    })
  }
}

function note(actor: AnyActorRef, effect: string): void {
  namedBy.get(actor)?.push(effect)
}
