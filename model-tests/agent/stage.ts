import { createActor, fromPromise } from 'xstate'
import { transitionsUnder } from '../paths/walk.js'

const nodesOf = (node) => [node, ...Object.values(node.states).flatMap(nodesOf)]

const nameOf = ({ id, source, eventType, description }) =>
  id ?? `${source.id} on ${eventType}: ${description}`

const partsOf = ({ root }) => [...nodesOf(root), ...transitionsUnder(root)]

export const undescribedIn = (machine) =>
  partsOf(machine)
    .filter(({ description }) => !description)
    .map(nameOf)

/** A sample event that ends a state's invoked actor. It is played by settling that actor's promise. */
export function ending(state, name, result) {
  const [{ id, src }] = state._nodes.findLast(({ invoke }) => invoke.length > 0 && invoke[0].onDone).invoke
  return { name, src, type: `xstate.${'error' in result ? 'error' : 'done'}.actor.${id}`, ...result }
}

/** Runs a chart whose invoked actors wait for the test, and notes each state and transition that it passes. */
export class Stage {
  running = new Map()
  #machine
  #passed = new Set()

  constructor(machine, actorNames, actions = {}) {
    const waiting = (name) =>
      fromPromise(({ signal }) => {
        signal.addEventListener('abort', () => this.running.delete(name))
        return new Promise((resolve, reject) => this.running.set(name, { resolve, reject }))
      })
    const actors = Object.fromEntries(actorNames.map((name) => [name, waiting(name)]))
    this.#machine = machine.provide({ actors, actions })
  }

  get missed() {
    return partsOf(this.#machine)
      .filter((part) => !this.#passed.has(part))
      .map(nameOf)
  }

  start(input) {
    this.running.clear()
    const inspect = ({ type, snapshot, _transitions }) => {
      if (type !== '@xstate.microstep') return
      for (const part of [...snapshot._nodes, ..._transitions]) this.#passed.add(part)
      // A state that is left within the macrostep, or at the start, is known as a transition's source.
      for (const { source } of _transitions) this.#passed.add(source)
    }
    return createActor(this.#machine, { input, inspect }).start()
  }

  async play(actor, event) {
    if (!event.src) return actor.send(event)
    const { resolve, reject } = this.running.get(event.src)
    this.running.delete(event.src)
    if ('error' in event) reject(event.error)
    else resolve(event.output)
    await new Promise((resolve) => setImmediate(resolve))
  }
}
