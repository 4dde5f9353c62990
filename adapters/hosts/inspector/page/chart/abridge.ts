// The job's whole chart is too wide for the panel, which therefore shows only the substates that the job has been in.
import type { ChartJson, TransitionJson } from '../../../control/chart-json.js'
import type { Step } from '../../../control/wire.js'
import { activeIn } from './path.js'

/** Keeps every status. An arrow to a substate that is left out leads to its status instead. */
export function abridge(chart: ChartJson, steps: Step[]): ChartJson {
  const visited = new Set(steps.flatMap(({ state }) => activeIn(chart, state)))
  const statuses = Object.entries(chart.states ?? {})
  // No step ends in `detaching` if the job has no jobs of its own, but it is the only way to `detached`.
  if (visited.has('job.running.detached')) visited.add('job.running.detaching')
  const shownAs = new Map<string, string>()
  for (const [, { id: status, states = {} }] of statuses) {
    for (const { id } of Object.values(states)) if (!visited.has(id)) shownAs.set(`#${id}`, `#${status}`)
  }

  const abridgeStatus = (status: ChartJson): ChartJson => {
    const redirect = (transitions: TransitionJson[] = []) =>
      transitions
        .map((each) =>
          each.target ? { ...each, target: each.target.map((id) => shownAs.get(id) ?? id) } : each,
        )
        .filter(({ target }) => !target?.includes(`#${status.id}`))
    const transitionsOf = (...states: ChartJson[]) => {
      const on: Record<string, TransitionJson[]> = {}
      for (const [event, list] of states.flatMap((state) => Object.entries(state.on ?? {}))) {
        on[event] = [...(on[event] ?? []), ...redirect(list)]
      }
      return { on, always: states.flatMap(({ always }) => redirect(always)) }
    }
    const substates = Object.entries(status.states ?? {})
    const kept = substates.filter(([, { id }]) => visited.has(id))
    // A status that the job has never had is one box, with the arrows of all its substates.
    if (!kept[0])
      return { ...status, ...transitionsOf(status, ...substates.map(([, state]) => state)), states: {} }
    const states = Object.fromEntries(
      kept.map(([key, state]) => [key, { ...state, ...transitionsOf(state) }]),
    )
    return { ...status, ...transitionsOf(status), initial: kept[0][0], states }
  }
  return {
    ...chart,
    states: Object.fromEntries(statuses.map(([key, status]) => [key, abridgeStatus(status)])),
  }
}
