// Stately's inspector serialises `logic.config`, and by default puts "[Object]" in place of what is ten levels down.
// Each state takes two levels, so a state inside three others has room only for transitions that are plain strings.
import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate'

const deepestState = 4

/** The machine's config, whose JSON has every state and transition within those ten levels. */
export function shallowConfig(machine: AnyStateMachine): object {
  return { ...machine.config, toJSON: () => stateJson(machine.root) }
}

function stateJson(state: AnyStateNode): object {
  if (state.path.length === deepestState) return withLabelledTransitions(state)
  const { states: _, ...own } = state.config
  const states = Object.entries(state.states).map(([key, child]) => [key, stateJson(child)] as const)
  const fields = state.path.length === deepestState - 1 ? withoutParams(own) : own
  return { ...fields, ...(states.length > 0 && { states: Object.fromEntries(states) }) }
}

function withoutParams(config: object): object {
  return JSON.parse(
    JSON.stringify(config, (key, value: unknown) => (key === 'params' ? undefined : value)),
  ) as object
}

function withLabelledTransitions(state: AnyStateNode): object {
  const { description, entry, exit, invoke, always = [] } = state
  const transitions = [...[...state.transitions.values()].flat(), ...always]
  return {
    description,
    entry: entry.map(nameOf),
    exit: exit.map(nameOf),
    invoke: invoke[0] && { src: invoke[0].src },
    on: Object.fromEntries(transitions.map((each) => [labelOf(each), `#${(each.target?.[0] ?? state).id}`])),
  }
}

/** The usual notation of statecharts: `event [guard] / actions`. */
function labelOf({ eventType, guard, actions }: AnyTransitionDefinition): string {
  const event = eventType.replace(/^xstate\.(done|error)\.actor\..*/, '$1') || 'always'
  const effects = actions.map(nameOf).join(', ')
  return [event, guard && `[${nameOf(guard)}]`, effects && `/ ${effects}`].filter(Boolean).join(' ')
}

function nameOf(named: unknown): string {
  return typeof named === 'string' ? named : (named as { type: string }).type
}
