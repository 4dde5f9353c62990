import { getShortestPaths } from '@xstate/graph'
import { fromTransition, initialTransition, transition } from 'xstate'

/**
 * The shortest way to each state and context of a chart, followed by each move that can come there. A move is what a
 * user does: `movesIn(state, story)` gives the events of each, by name. Stories that differ in whether they hold a
 * `memorable` move count as different states.
 *
 * The chart only finds the way. A path is the names of its moves, and its `steps` are never an expectation.
 */
export function pathsOf(machine, movesIn, { input = undefined, memorable = [] } = {}) {
  const walker = fromTransition(
    ({ state, story, steps }, { type: name, events }) => {
      steps = [...steps]
      for (const event of events) {
        steps.push({ before: state, event })
        state = transition(machine, state, event)[0]
      }
      return { state, story: [...story, name], steps }
    },
    { state: initialTransition(machine, input)[0], story: [], steps: [] },
  )
  const events = ({ context: { state, story } }) =>
    Object.entries(state.status === 'done' ? {} : movesIn(state, story))
      .filter(([, caused]) => caused)
      .map(([type, caused]) => ({ type, events: [caused].flat().map(asEvent) }))
  const serializeState = ({ context: { state, story } }) =>
    JSON.stringify([state.value, state.context, memorable.map((name) => story.includes(name))], inKeyOrder)

  return getShortestPaths(walker, { events, serializeState, serializeEvent: ({ type }) => type })
    .flatMap(({ state }) => events(state).map((move) => transition(walker, state, move)[0].context))
    .map(({ story, steps }) => ({ input, story, steps }))
}

const asEvent = (event) => (typeof event === 'string' ? { type: event } : event)

const inKeyOrder = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)))
    : value

export const nodesUnder = (node) => [node, ...Object.values(node.states).flatMap(nodesUnder)]

export const transitionsOf = (node) => [...[...node.transitions.values()].flat(), ...(node.always ?? [])]
