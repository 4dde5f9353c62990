// Which states and arrows of a chart an actor's steps went through.
import type { StateValue } from 'xstate'
import type { ChartJson } from '../../../control/chart-json.js'
import type { Step } from '../../../control/wire.js'
import type { Arrow } from './layout.js'

export function pathThrough(chart: ChartJson, arrows: Arrow[], steps: Step[]) {
  const actives = steps.map(({ state }) => activeIn(chart, state))
  const taken = steps.flatMap(({ event }, index) => {
    // The earliest steps may have been dropped, and then the way to the first one is not known.
    if (index === 0 && event !== 'xstate.init') return []
    return arrowsOfStep(arrows, event, actives[index - 1] ?? [], actives[index]!)
  })
  return {
    current: actives.at(-1) ?? [],
    visited: new Set([...actives.flat(), ...taken.map(targetOf)]),
    taken: new Set(taken),
  }
}

const sourceOf = ({ sources }: Arrow): string => sources[0]!
const targetOf = ({ targets }: Arrow): string => targets[0]!
const isAutomatic = ({ events }: Arrow): boolean => events.includes('')

/** A step names only the state in which it ended, so any `always` transitions on the way are worked out here. */
function arrowsOfStep(arrows: Arrow[], event: string, before: string[], after: string[]): Arrow[] {
  const leaving = (state: string) => arrows.filter((arrow) => sourceOf(arrow) === state)
  /** Those of the arrows that end the step, or else those that lead on to its end through a passing state. */
  const follow = (candidates: Arrow[], passed: string[] = []): Arrow[] => {
    const direct = candidates.filter((arrow) => after.includes(targetOf(arrow)))
    if (direct.length > 0) return direct
    return candidates.flatMap((arrow) => {
      const state = targetOf(arrow)
      const rest = passed.includes(state)
        ? []
        : follow(leaving(state).filter(isAutomatic), [...passed, state])
      return rest.length > 0 ? [arrow, ...rest] : []
    })
  }
  const mayBeTaken = (arrow: Arrow) =>
    arrow.events.includes(event) || (isAutomatic(arrow) && !after.includes(sourceOf(arrow)))
  const entered = after.filter((state) => !before.includes(state))
  return [
    ...before.flatMap((state) => follow(leaving(state).filter(mayBeTaken))),
    ...entered.flatMap((state) => follow(leaving(`${state} start`))),
  ]
}

/** The ids of the states that a state value stands for. */
export function activeIn(state: ChartJson | undefined, value: StateValue | undefined = {}): string[] {
  if (!state) return []
  const parts = typeof value === 'string' ? [[value, {}] as const] : Object.entries(value)
  return [state.id, ...parts.flatMap(([key, part]) => activeIn(state.states?.[key], part))]
}
