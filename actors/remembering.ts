import { assign, transition } from 'xstate'
import type { AnyMachineSnapshot, AnyStateMachine, AnyTransitionDefinition, EventObject } from 'xstate'
import { replay, type Step } from './interpreted.js'
import { assignerOf, showMicrostep } from './xstate-internals.js'

type Rule = (args: { context: object; event: EventObject }) => unknown

/** What XState did next: it asked a guard, made an assignment, or was done. */
type Trail =
  | { guard: Rule; yes?: Trail; no?: Trail }
  | { assigner: Rule; yes?: Trail }
  | { snapshot: AnyMachineSnapshot; effects: { type: string }[]; transitions: AnyTransitionDefinition[] }

type Heard = { step: Trail; answer: 'yes' | 'no'; event: EventObject }

/**
 * For a flat chart with named guards and assignments: XState works out each way through it once. After that, only the
 * guards and assignments on that way are run. Working them all out would cost half of a job's life.
 */
export function remembering<Machine extends AnyStateMachine>(chart: Machine): Machine {
  let listening: Heard[] | undefined
  const overhear = (role: 'guard' | 'assigner', rule: Rule) => (args: Parameters<Rule>[0]) => {
    const result = rule(args)
    listening?.push({
      step: role === 'guard' ? { guard: rule } : { assigner: rule },
      answer: result ? 'yes' : 'no',
      event: args.event,
    })
    return result as object
  }
  const { guards, actions } = chart.implementations
  const machine = chart.provide({
    guards: mapValues(guards, (guard) => overhear('guard', guard as Rule)),
    actions: mapValues(actions, (action) => {
      const assigner = assignerOf(action)
      return assigner ? assign(overhear('assigner', assigner)) : action
    }),
  })
  const trails = mapValues(chart.states, () => new Map<string, { yes?: Trail }>())

  const workOut: Step = (before, event, scope) => {
    const heard: Heard[] = (listening = [])
    const [after, effects] = transition(machine, before, event) as [AnyMachineSnapshot, { type: string }[]]
    listening = undefined
    // A raised event is made from the context, so where it leads may differ the next time.
    if (heard.some((each) => each.event !== event))
      return machine.transition(before, event, scope) as AnyMachineSnapshot
    const known = trails[before.value as string]!
    let fork: { yes?: Trail; no?: Trail } = known.get(event.type) ?? {}
    known.set(event.type, fork)
    let way: 'yes' | 'no' = 'yes'
    for (const { step, answer } of heard) [fork, way] = [(fork[way] ??= step) as typeof fork, answer]
    const transitions = machine.getTransitionData(before, event)
    fork[way] = { snapshot: { ...after, context: undefined }, effects, transitions }
    return recall(before, event, scope)
  }

  const recall: Step = (before, event, scope) => {
    let context = before.context as object
    let next = trails[before.value as string]!.get(event.type)?.yes
    while (next && !('snapshot' in next)) {
      if ('guard' in next) next = next.guard({ context, event }) ? next.yes : next.no
      else [context, next] = [{ ...context, ...(next.assigner({ context, event }) as object) }, next.yes]
    }
    if (!next) return workOut(before, event, scope)
    replay(next.effects, scope)
    const snapshot = { ...next.snapshot, context }
    showMicrostep(scope.self, event, snapshot, next.transitions)
    return snapshot
  }
  return Object.assign(Object.create(machine) as Machine, { transition: recall })
}

function mapValues<From, To>(table: Record<string, From>, change: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(table).map(([name, value]) => [name, change(value)]))
}
