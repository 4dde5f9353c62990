// Our charts as actor logic. It inherits from its chart, which lets an inspector find the definition.
import { initialTransition, transition } from 'xstate'
import type { AnyActorRef, AnyActorScope, AnyMachineSnapshot, AnyStateMachine, EventObject } from 'xstate'
import { cutLoose } from './xstate-internals.js'

/** The effects that each actor's chart has named, until its interpreter takes them. */
export const namedBy = new WeakMap<AnyActorRef, string[]>()

type Step = (snapshot: AnyMachineSnapshot, event: EventObject, scope: AnyActorScope) => AnyMachineSnapshot

const mostRemembered = 1000

/** A chart whose effects are noted for an `Interpreter`. */
export function interpreted<Machine extends AnyStateMachine>(chart: Machine, effects: object): Machine {
  const noting = Object.keys(effects).map((name) => [name, ({ self }: AnyActorScope) => note(self, name)])
  return chart.provide({ actions: Object.fromEntries(noting) as object }) as Machine
}

/**
 * For the actors below the registry's, whose effects say that they have ended. XState would say so too, with an event
 * of a new type for each id, and a machine caches each type that it sees.
 */
export function endingQuietly<Machine extends AnyStateMachine>(
  machine: Machine,
  step: Step = machine.transition.bind(machine),
): Machine {
  const quiet: Step = (snapshot, event, scope) => {
    const next = step(snapshot, event, scope)
    if (next.status === 'done') cutLoose(scope.self)
    return next
  }
  return Object.assign(Object.create(machine) as Machine, { transition: quiet })
}

/**
 * For a flat chart whose context is a few counts, and whose events are bare types: each transition is worked out once.
 * An owner takes two for every job, and they would otherwise cost a third of the job's life.
 */
export function remembering(machine: AnyStateMachine): Step {
  const known = new Map<string, [AnyMachineSnapshot, { type: string }[]]>()
  return (snapshot, event, scope) => {
    const key = `${String(snapshot.value)} ${Object.values(snapshot.context as object).join()} ${event.type}`
    const [next, effects] = known.get(key) ?? transition(machine, snapshot, event)
    if (known.size < mostRemembered) known.set(key, [next, effects])
    replay(effects, scope)
    return next
  }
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
function replay(effects: readonly { type: string }[], scope: AnyActorScope): void {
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
