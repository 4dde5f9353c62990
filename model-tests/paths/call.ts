import { expect } from 'vitest'
import { callMachine } from '../../machines/agent/call-machine.js'
import { endingsOf, stage } from './stage.js'
import { pathsOf } from './walk.js'

const error = new Error('thrown')
const results = {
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

const movesIn = (state) => ({
  cancel: 'cancel',
  abandon: 'abandon',
  ...endingsOf(state, results[state.value]),
})

/** What a call has come to, judged from its story alone: who is at work, or else how it ended. */
function expectationOf(story) {
  const permission = story.filter((move) => move !== 'abandon').join(' ')
  const ran = /^(allow|ask approve) pass/.test(permission)
  const output = {
    deny: { status: 'denied', value: 'The policy does not allow it.' },
    nonsense: { status: 'denied', value: 'The policy does not allow it.' },
    decline: { status: 'denied', value: 'It was not approved.' },
    object: { status: 'denied', value: 'Not there.' },
    throw: { status: ran ? 'failed' : 'denied', value: error },
    result: { status: 'done', value: 42 },
    cancel: !ran && { status: 'cancelled' },
    abandon: ran && { status: 'failed' },
  }[story.at(-1)]
  if (output) return { output, running: [] }
  return { running: [ran ? 'execute' : ({ '': 'policy', ask: 'approve' }[permission] ?? 'guards')] }
}

export const callPaths = {
  machine: callMachine,
  find: () => pathsOf(callMachine, movesIn, { memorable: ['ask', 'cancel', 'abandon'] }),

  async follow({ callMachine: machine }, { story, events }) {
    const { actor, running, play } = stage(machine)
    for (const [index, event] of events.entries()) {
      await play(event)
      const told = story.slice(0, index + 1)
      const seen = { output: actor.getSnapshot().output, running: [...running.keys()] }
      expect(seen, told.join(', ')).toEqual(expectationOf(told))
    }
    actor.stop()
  },
}
