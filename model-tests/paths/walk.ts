import { getAdjacencyMap } from '@xstate/graph'
import { fromTransition, initialTransition, or, transition } from 'xstate'
import { takeApart } from './parts.js'

/**
 * The shortest way to each state and context of a chart, followed by each move that can come there. A move is what a
 * user does: `movesIn(state, story, input)` gives the events of each, by name. Stories that differ in whether they hold a
 * `memorable` move count as different states, unless `placeOf(state, story)` says what tells two apart. With
 * `pastTheEnd`, moves are made in final states too.
 *
 * The chart only finds the way, and sets no expectation. A path has the names of its moves as its `story`, their
 * `events`, and the names of the chart's parts that it has `met`.
 */
export function pathsOf(chart, movesIn, options = {}) {
  const { input, memorable = [], pastTheEnd = false } = options
  const describePlace =
    options.placeOf ??
    (({ value, context }, story) => [
      value,
      inKeyOrder(context),
      memorable.map((name) => story.includes(name)),
    ])
  const { machine, meet } = traced(chart)
  const walker = fromTransition(
    (path, move) => ({
      ...move.events.reduce((so, event) => meet(so, transition(machine, so.state, event)), path),
      story: [...path.story, move.type],
      events: [...path.events, ...move.events],
    }),
    meet({ input, story: [], events: [], met: [] }, initialTransition(machine, input)),
  )
  const placeOf = ({ state, story }) => JSON.stringify(describePlace(state, story))
  const places = getAdjacencyMap(walker, {
    events: ({ context: { state, story } }) =>
      Object.entries(state.status === 'done' && !pastTheEnd ? {} : movesIn(state, story, input))
        .filter(([, caused]) => caused)
        .map(([type, caused]) => ({ type, events: [caused].flat().map(asEvent) })),
    serializeEvent: ({ type }) => type,
    serializeState: ({ context }) => placeOf(context),
  })
  return Object.entries(places).flatMap(([place, { state, transitions }]) => {
    const paths = Object.values(transitions).map(({ state: { context } }) => context)
    const loops = paths.filter((path) => placeOf(path) === place)
    const onward = paths.filter((path) => !loops.includes(path))
    return loops.length > 0 ? [...onward, chained(state.context, loops)] : onward
  })
}

/** Moves that lead back to where they began can share one path. */
function chained(way, loops) {
  const joined = (key) => [...way[key], ...loops.flatMap((loop) => loop[key].slice(way[key].length))]
  return { ...way, story: joined('story'), events: joined('events'), met: joined('met') }
}

/** The name of the innermost state, in a chart that has no regions. */
export const innermost = (value) => (typeof value === 'string' ? value : innermost(Object.values(value)[0]))

/** What a path has met if a transition's guard said no. */
export const refusalOf = (name) => `${name}, refused`

function traced(chart) {
  const { parts, build } = takeApart(chart)
  const refusals = []
  for (const { name, actions, transition: guarded } of parts) {
    actions.push({ type: 'met', params: name })
    if (guarded?.guard) guarded.guard = or([guarded.guard, () => (refusals.push(refusalOf(name)), false)])
  }
  const meet = (path, [state, actions]) => {
    const names = actions.filter(({ type }) => type === 'met').map(({ params }) => params)
    return { ...path, state, met: [...path.met, ...names, ...refusals.splice(0)] }
  }
  return { machine: build(), meet }
}

const asEvent = (event) => (typeof event === 'string' ? { type: event } : event)

const inKeyOrder = (context) =>
  Object.keys(context)
    .sort()
    .flatMap((key) => (context[key] === undefined ? [] : [key, context[key]]))
