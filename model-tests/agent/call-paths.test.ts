import { getSimplePaths } from '@xstate/graph'
import { expect, test } from 'vitest'
import { callMachine } from '../../machines/agent/call-machine.js'
import { ending, Stage, undescribedIn } from './stage.js'

const error = new Error('thrown')
const endings = {
  deciding: {
    allow: { output: 'allow' },
    ask: { output: 'ask' },
    deny: { output: 'deny' },
    nonsense: { output: 'yes' },
    throw: { error },
  },
  asking: { approve: { output: true }, decline: { output: false }, throw: { error } },
  guarding: { pass: {}, object: { output: 'Not there.' }, throw: { error } },
  running: { result: { output: 42 }, throw: { error } },
}

// A vertex is a state together with the way into it, so that the paths hold the events that change nothing.
const paths = getSimplePaths(callMachine, {
  events: (state) =>
    state.status === 'done'
      ? []
      : [
          ...['cancel', 'abandon'].map((type) => ({ type, name: type })),
          ...Object.entries(endings[state.value]).map(([name, result]) => ending(state, name, result)),
        ],
  serializeState: (state, event) => `${state.value} by ${event?.type} ${event?.name}`,
  toState: (state) => state.status === 'done',
}).map(({ steps }) => steps.slice(1).map(({ event }) => event))

/** What a call comes to, judged from its story alone. */
function expectationOf(names) {
  const story = names.filter((name) => name !== 'abandon').join(' ')
  const ran = /^(allow|ask approve) pass/.test(story)
  const output = {
    deny: { status: 'denied', value: 'The policy does not allow it.' },
    nonsense: { status: 'denied', value: 'The policy does not allow it.' },
    decline: { status: 'denied', value: 'It was not approved.' },
    object: { status: 'denied', value: 'Not there.' },
    throw: { status: ran ? 'failed' : 'denied', value: error },
    result: ran && { status: 'done', value: 42 },
    cancel: !ran && { status: 'cancelled' },
    abandon: ran && { status: 'failed' },
  }[names.at(-1)]
  return { ran, output, left: 0 }
}

test('every state and transition of the call chart is described', () => {
  expect(undescribedIn(callMachine)).toEqual([])
})

test('on paths through every state and transition, a call runs only if permitted, and says how it ended', async () => {
  const stage = new Stage(callMachine, ['policy', 'approve', 'guards', 'execute'])
  for (const events of paths) {
    const actor = stage.start()
    let ran = false
    for (const event of events) {
      await stage.play(actor, event)
      ran ||= stage.running.has('execute')
    }
    const names = events.map(({ name }) => name)
    const { output } = actor.getSnapshot()
    expect({ ran, output, left: stage.running.size }, names.join(', ')).toEqual(expectationOf(names))
  }
  expect(stage.missed).toEqual([])
})
