// Which states and arrows of a chart an actor's steps went through.
import type { StateValue } from 'xstate'
import type { ChartJson } from '../../../control/chart-json.js'
import type { Step } from '../../../control/wire.js'
import { arrowId, startOf } from './layout.js'

/** Gives ids: in `taken` of arrows, and otherwise of states. `entered` has those that the last change of state led to. */
export function pathThrough(chart: ChartJson, steps: Step[]) {
  const lineages = lineagesIn(chart)
  const [visited, taken] = [new Set<string>(), new Set<string>()]
  let current: string[] = []
  let entered: string[] = []
  for (const [index, { event, state, taken: transitions = [] }] of steps.entries()) {
    const after = activeIn(chart, state)
    // The earliest steps may have been dropped, and then what the first one entered is not known.
    const before = index === 0 && event !== 'xstate.init' ? after : current
    const targets = transitions.flatMap(([, id]) => lineages.get(id)?.at(-1) ?? []).flatMap(withInitialStates)
    const named = [...after, ...transitions.flat()].flatMap((id) => lineages.get(id) ?? [])
    const passed = new Set([...named, ...targets])
    for (const [source, target] of transitions) taken.add(arrowId(source, target))
    // XState does not report initial transitions. One counts as taken if the step entered its state and passed its target.
    for (const each of passed) {
      visited.add(each.id)
      const initial = each.states?.[each.initial!]
      if (!initial || !passed.has(initial) || before.includes(each.id)) continue
      taken.add(arrowId(startOf(each), initial.id))
    }
    const fresh = after.filter((id) => !current.includes(id))
    if (fresh.length > 0) entered = fresh
    current = after
  }
  return { current, entered, visited, taken }
}

/** A state, and those that are entered with it unless a transition names others. */
function withInitialStates(state: ChartJson): ChartJson[] {
  const inner = Object.entries(state.states ?? {}).filter(
    ([key, { type }]) => key === state.initial || (state.type === 'parallel' && type !== 'history'),
  )
  return [state, ...inner.flatMap(([, child]) => withInitialStates(child))]
}

/** Each state by its id, with the states that it lies in. */
function lineagesIn(state: ChartJson, above: ChartJson[] = [], found = new Map<string, ChartJson[]>()) {
  const lineage = [...above, state]
  found.set(state.id, lineage)
  for (const child of Object.values(state.states ?? {})) lineagesIn(child, lineage, found)
  return found
}

/** The ids of the states that a state value stands for. */
export function activeIn(state: ChartJson | undefined, value: StateValue | undefined = {}): string[] {
  if (!state) return []
  const parts = typeof value === 'string' ? [[value, {}] as const] : Object.entries(value)
  return [state.id, ...parts.flatMap(([key, part]) => activeIn(state.states?.[key], part))]
}
