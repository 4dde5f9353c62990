import { getSimplePaths } from '@xstate/graph'
import { transition } from 'xstate'

/**
 * Every simple path to a final state, as steps `{ before, event, state }`. A vertex is a state together with the
 * way into it, or no simple path would hold a self-transition. Each sample event has a `name` for that.
 */
export function pathsOf(machine, events) {
  return getSimplePaths(machine, {
    events: (state) => (state.status === 'done' ? [] : events[state.value]),
    serializeState: (state, event) => `${state.value} by ${event?.name}`,
    toState: (state) => state.status === 'done',
  }).map(({ steps: [first, ...rest] }) => {
    // A vertex keeps the context of whichever path reached it first, so each path's own is worked out again.
    let state = first.state
    const steps = rest.map(({ event }) => {
      const before = state
      state = transition(machine, before, event)[0]
      return { before, event, state }
    })
    return { name: steps.map(({ event }) => event.name).join(', '), steps }
  })
}

/** The transitions in the machine's definition, one for each guard branch, that none of the paths takes. */
export function transitionsMissed(machine, paths) {
  const taken = new Set(
    paths.flatMap(({ steps }) =>
      steps.flatMap(({ before, event }) => machine.getTransitionData(before, event)),
    ),
  )
  return transitionsUnder(machine.root)
    .filter((transition) => !taken.has(transition))
    .map(({ source, eventType, description }) => `${source.id} on ${eventType}: ${description}`)
}

export function transitionsUnder(node) {
  return [
    ...[...node.transitions.values()].flat(),
    ...(node.always ?? []),
    ...Object.values(node.states).flatMap(transitionsUnder),
  ]
}
