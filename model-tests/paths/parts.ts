// A chart as a list of parts that can be edited, for tracing it and for mutating it.
import { createMachine } from 'xstate'

/**
 * A copy of a chart, with its parts: each entry, exit and set of invoked actors, and each transition. Editing a part
 * changes what `build` gives. A part's `effects` are its actions or actors, and `rivals` the other targets it could have.
 */
export function takeApart(machine) {
  // A changed chart may go round for ever.
  const config = { ...copyOf(machine.config), options: { maxIterations: 100 } }
  return {
    parts: [...partsOf(config, config.id, [], config)],
    build: () => createMachine(config, machine.implementations),
  }
}

const listOf = (value) => [value ?? []].flat()
const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object ?? {}).map(([key, value]) => [key, change(value)]))
const copies = (transitions) =>
  listOf(transitions).map((each) => ({ ...each, actions: listOf(each.actions) }))

/** Charts share transitions between states. In the copy each stands alone, and whatever can be a list is one. */
function copyOf(state) {
  return {
    ...state,
    entry: listOf(state.entry),
    exit: listOf(state.exit),
    on: mapValues(state.on, copies),
    ...(state.always && { always: copies(state.always) }),
    ...(state.onDone && { onDone: copies(state.onDone) }),
    ...(state.after && { after: mapValues(state.after, copies) }),
    invoke: listOf(state.invoke).map((invoked) => ({
      ...invoked,
      ...(invoked.onDone && { onDone: copies(invoked.onDone) }),
      ...(invoked.onError && { onError: copies(invoked.onError) }),
    })),
    states: mapValues(state.states, copyOf),
  }
}

function* partsOf(state, id, siblings, root) {
  const { entry, exit, invoke, on, always, after, onDone } = state
  if (entry.length > 0) yield { name: `${id} entry`, effects: entry, actions: entry }
  if (exit.length > 0) yield { name: `${id} exit`, effects: exit, actions: exit }
  if (invoke.length > 0) yield { name: `${id} invoke`, effects: invoke, actions: entry }

  const lists = { ...on, ...after, always, onDone }
  for (const { src, ...ends } of invoke) {
    Object.assign(lists, { [`${src} done`]: ends.onDone, [`${src} error`]: ends.onError })
  }
  const children = Object.keys(state.states)
  for (const [event, list = []] of Object.entries(lists)) {
    for (const [index, transition] of list.entries()) {
      const { actions, target = id.split('.').at(-1) } = transition
      const within = target.startsWith('.') || siblings.length === 0
      const nearby = within ? children.map((key) => `.${key}`) : siblings
      const rivals = (target.startsWith(`#${root.id}.`) ? statesBeside(target, root) : nearby).filter(
        (key) => key !== target,
      )
      const name = `${id} on ${event}${list.length > 1 ? ` (${index + 1})` : ''}`
      yield { name, effects: actions, actions, transition, list, rivals }
    }
  }
  for (const key of children)
    yield* partsOf(state.states[key], `${id}.${key}`, state.type === 'parallel' ? [] : children, root)
}

/** For a target such as `#job.stopping.finishing`: every child of the states above it. */
function statesBeside(target, state, id = `#${state.id}`) {
  return Object.entries(state.states).flatMap(([key, child]) => {
    const childId = `${id}.${key}`
    return target.startsWith(`${childId}.`) ? statesBeside(target, child, childId) : [childId]
  })
}
