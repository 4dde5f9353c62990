import { expect } from 'vitest'
import { createActor, fromPromise } from 'xstate'
import { flush } from '../../test/support/core.js'

/** The events that end a state's invoked actor, with each of these results, by name. */
export function endingsOf(state, results = {}) {
  const node = state._nodes.findLast(({ invoke }) => invoke[0]?.onDone)
  const event = (result) => ({
    type: `xstate.${'error' in result ? 'error' : 'done'}.actor.${node.invoke[0].id}`,
    src: node.invoke[0].src,
    ...result,
  })
  return Object.fromEntries(Object.entries(results).map(([name, result]) => [name, event(result)]))
}

/** Runs a chart whose invoked actors wait for the test, and whose `actions` say what they did. */
export function stage(machine, { input, actions = {} } = {}) {
  if (!stages.has(machine)) stages.set(machine, prepare(machine, actions))
  return stages.get(machine)(input)
}

// Providing builds the chart anew, which takes longer than a path does.
const stages = new WeakMap()

function prepare(machine, actions) {
  let running, did, unstarted
  const waiting = (name) =>
    fromPromise(({ self, signal }) => {
      unstarted.delete(self)
      signal.addEventListener('abort', () => running.delete(name))
      return new Promise((resolve, reject) => running.set(name, { resolve, reject }))
    })
  const saying = ([name, say]) => [name, (args, params) => did.push([name, ...say(params, args)].join(' '))]
  const staged = machine.provide({
    actors: Object.fromEntries(
      Object.keys(machine.implementations.actors).map((name) => [name, waiting(name)]),
    ),
    actions: Object.fromEntries(Object.entries(actions).map(saying)),
  })

  return (input) => {
    ;[running, did, unstarted] = [new Map(), [], new Set()]
    const passedThrough = []
    const inspect = ({ type, actorRef, snapshot }) => {
      if (type === '@xstate.actor' && actorRef._parent) unstarted.add(actorRef)
      if (type === '@xstate.microstep') passedThrough.push(snapshot)
    }
    const actor = createActor(staged, { input, inspect })
    actor.on('*', ({ type }) => did.push(`emit ${type}`))
    actor.subscribe({ error: () => did.push('crash') })
    return {
      actor: actor.start(),
      running,
      did,
      /** An inspector also sees these: each state on the way, and the actors that were made for nothing. */
      passedThrough,
      unstarted,
      /** An event that ends an invoked actor is played by settling that actor's promise. */
      async play(event) {
        if (!event.src) return actor.send(event)
        expect([...running.keys()]).toContain(event.src)
        const { resolve, reject } = running.get(event.src)
        running.delete(event.src)
        if ('error' in event) reject(event.error)
        else resolve(event.output)
        await flush()
      },
    }
  }
}
