import { expect } from 'vitest'
import { agentMachine } from '../../machines/agent/agent-machine.js'
import { AgentContract } from './agent-contract.js'
import { endingsOf, stage } from './stage.js'
import { pathsOf } from './walk.js'

const limits = { maxSteps: 2, maxRounds: 2 }

const sent = {
  speak: { type: 'user.message', text: 'Hello' },
  'speak blank': { type: 'user.message', text: ' ' },
  wake: 'jobs.finished',
  news: { type: 'news', news: { type: 'text', text: 'Hello' } },
  cancel: 'cancel',
  close: 'close',
  ask: 'person.asked',
  settle: 'person.answered',
  set: { type: 'goal.set', objective: 'Ship' },
  'set blank': { type: 'goal.set', objective: '' },
  pause: 'goal.pause',
  resume: 'goal.resume',
  drop: 'goal.cancel',
  complete: { type: 'goal.completed', summary: 'Shipped' },
  block: { type: 'goal.blocked', summary: 'No key' },
}

const fail = { error: new Error('failed') }
const results = {
  preparing: { fit: {}, fail },
  requesting: {
    call: { output: { text: '', calls: 1 } },
    'pause reply': { output: { text: '', calls: 0, paused: true } },
    answer: { output: { text: 'Hi', calls: 0 } },
    fail,
  },
  calling: { results: {}, fail },
  cancelling: { 'wind down': {} },
  closing: { gone: {} },
}

const movesIn = (state) => ({
  ...sent,
  ...endingsOf(state, results[state.value.open?.turn.busy ?? state.value.toString()]),
})

const actions = {
  recordMessage: ({ text }) => [text],
  beginTurn: () => [],
  beginStep: () => [],
  tellParent: ({ type }) => [type],
  beginRound: (_, { context }) => [context.goal?.round],
  endTurn: ({ reason }) => [reason],
  recordGoal: ({ status }) => [status],
}

const inOrder = (names: Iterable<string>) => [...names].sort()

export const agentPaths = {
  machine: agentMachine,
  find: () => [
    ...pathsOf(agentMachine, movesIn, { input: limits }),
    // A goal that the log holds makes a difference only to how the agent begins.
    ...[1, 2].flatMap((round) =>
      pathsOf(agentMachine, (state, story) => (story.length === 0 ? movesIn(state) : {}), {
        input: { ...limits, goal: { objective: 'Ship', round } },
      }),
    ),
  ],

  async follow({ agentMachine: machine }, { input, story, events }) {
    const contract = new AgentContract(input)
    const { actor, running, did, passedThrough, unstarted, play } = stage(machine, { input, actions })
    const told = []
    const check = async (move, event) => {
      told.push(move)
      await play(event)
      const seen = JSON.stringify([actor.getSnapshot().value, did.splice(0), inOrder(running.keys())])
      const effects = contract.play(move)
      const expected = JSON.stringify([contract.value, effects, inOrder(contract.running)])
      if (seen !== expected) expect.fail(`after ${told.join(', ')}: ${seen}, not ${expected}`)
    }

    for (const [index, move] of story.entries()) await check(move, events[index])
    // What a cancel has left unread shows only once the turn is over.
    if (contract.running.includes('awaitCalls')) await check('wind down', { src: 'awaitCalls' })
    const hidesItsGoal = passedThrough.some(
      ({ value, context }) => value.open?.goal === 'none' && context.goal,
    )
    if (hidesItsGoal || unstarted.size > 0)
      expect.fail(`a false state was shown on the way of ${told.join(', ')}`)
    actor.stop()
  },
}
