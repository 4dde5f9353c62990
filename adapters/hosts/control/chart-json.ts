import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate'
import { withoutBuiltInPrefix, writtenNameOf } from '../../../actors/internal.js'

/** A machine's configuration as plain JSON, which `createMachine` and Stately's editor take. */
export interface ChartJson {
  /** The state's id, which a transition's target gives after a `#`. */
  id: string
  /** Absent for an ordinary state, with or without children. */
  type?: 'parallel' | 'final' | 'history'
  /** The description that the machine's author gave the state. */
  description?: string
  /** The key of the child state that is entered first. */
  initial?: string
  /** How much a history state remembers. */
  history?: 'shallow' | 'deep'
  /** Where a history state leads before there is any history. */
  target?: string
  /** The names of the actions that run when the state is entered. */
  entry?: string[]
  /** The names of the actions that run when the state is left. */
  exit?: string[]
  /** The actors that run while the machine is in this state. */
  invoke?: { id: string; src: string }[]
  /** The transitions for each type of event. */
  on?: Record<string, TransitionJson[]>
  /** The transitions for each delay. */
  after?: Record<string, TransitionJson[]>
  /** The transitions that need no event. */
  always?: TransitionJson[]
  /** The child states, by key. */
  states?: Record<string, ChartJson>
}

export interface TransitionJson {
  target?: string[]
  guard?: string
  actions?: string[]
  reenter?: boolean
  description?: string
}

/**
 * Returns a machine's states, transitions and descriptions as plain JSON, with the names of its actions, guards
 * and actors. It leaves out context, input, params and meta, because those can hold anything.
 */
export function chartJson(machine: AnyStateMachine): ChartJson {
  return stateJson(machine.root)
}

/** The chart for a person to read, in which XState's own events have the names that their transitions are written under. */
export function withWrittenNames(chart: ChartJson): ChartJson {
  const on = new Map<string, TransitionJson[]>()
  for (const [type, list] of Object.entries(chart.on ?? {})) {
    const name = writtenNameOf(type)
    on.set(name, [...(on.get(name) ?? []), ...list])
  }
  const states = Object.entries(chart.states ?? {}).map(
    ([key, state]) => [key, withWrittenNames(state)] as const,
  )
  return { ...chart, on: Object.fromEntries(on), states: Object.fromEntries(states) }
}

function stateJson(node: AnyStateNode): ChartJson {
  // XState turns each delay into an event with an entry and an exit action, which are not the author's.
  const delays = new Map(node.after.map(({ eventType, delay }) => [eventType, String(delay)]))
  const transitions = [...node.transitions].map(([type, list]) => [type, list.map(transitionJson)] as const)
  return withoutEmpty({
    id: node.id,
    type: node.type === 'atomic' || node.type === 'compound' ? undefined : node.type,
    description: node.description,
    initial: node.type === 'compound' ? node.initial.target[0]?.key : undefined,
    history: node.history || undefined,
    target: node.config.target,
    entry: [node.config.entry ?? []].flat().map(nameOf),
    exit: [node.config.exit ?? []].flat().map(nameOf),
    invoke: node.invoke.map(({ id, src }) => ({ id, src: nameOf(src) })),
    on: Object.fromEntries(transitions.filter(([type]) => !delays.has(type))),
    after: Object.fromEntries(
      transitions.flatMap(([type, list]) => (delays.has(type) ? [[delays.get(type)!, list]] : [])),
    ),
    always: node.always?.map(transitionJson),
    states: Object.fromEntries(Object.entries(node.states).map(([key, child]) => [key, stateJson(child)])),
  })
}

function transitionJson(transition: AnyTransitionDefinition): TransitionJson {
  const { target, guard, actions, reenter, description } = transition
  return withoutEmpty({
    target: target?.map(({ id }) => `#${id}`),
    guard: guard && nameOf(guard),
    actions: actions.map(nameOf),
    reenter,
    description,
  })
}

function nameOf(implementation: unknown): string {
  if (typeof implementation === 'string') return implementation
  const { type } = implementation as { type?: unknown }
  // With its prefix, `createMachine` would take the name for the built-in action itself.
  return typeof type === 'string' ? withoutBuiltInPrefix(type) : 'inline'
}

function withoutEmpty<Json>(fields: { [Key in keyof Json]-?: Json[Key] | undefined }): Json {
  const present = Object.entries(fields).filter(
    ([, value]) => value === true || (value && Object.keys(value).length > 0),
  )
  return Object.fromEntries(present) as Json
}
