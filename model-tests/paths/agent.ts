import { expect } from 'vitest'
import { agentMachine } from '../../machines/agent/agent-machine.js'
import { AgentContract } from './agent-contract.js'
import { endingsOf, stage } from './stage.js'
import { pathsOf } from './walk.js'

const sent = {
  speak: { type: 'user.message', text: 'Hello' },
  'speak blank': { type: 'user.message', text: ' ' },
  wake: { type: 'woken', cause: 'wake' },
  'await idle': 'idle.awaited',
  'no work': { type: 'polled', woken: false },
  work: { type: 'polled', woken: 'wake' },
  news: { type: 'news', news: { type: 'text', text: 'Hello' } },
  cancel: 'cancel',
  close: 'close',
  ask: { type: 'person.asked', question: { id: 'Allow?' } },
  settle: 'person.answered',
  goal: 'goal.pause',
  plugin: 'plugin.remove',
  approval: 'approval.answer',
  'fail to read': { type: 'session.failed', error: 'unreadable' },
}
const opened = { open: { type: 'session.opened', maxSteps: 2 } }

const logged = {
  'show goal': { type: 'logged.goal', goal: { objective: 'Ship' } },
  'end goal': { type: 'logged.goal', goal: undefined },
}

const fail = { error: new Error('failed') }
const results = {
  gathering: { gathered: { output: {} }, spent: { output: { spent: true } }, 'fail early': fail },
  preparing: { fit: {}, fail },
  requesting: {
    call: { output: { calls: true } },
    'go on': { output: { goesOn: true } },
    answer: { output: { text: 'Hi' } },
    fail,
  },
  concluding: { 'go on': { output: { goesOn: true } }, conclude: { output: { text: 'Hi' } }, fail },
  calling: { results: {}, fail },
  cancelling: { 'wind down': {} },
  closing: { gone: {} },
}

const movesIn = (state, story) =>
  story.length === 0
    ? opened
    : {
        ...sent,
        ...opened,
        ...endingsOf(state, results[state.value.open?.turn.busy ?? state.value.toString()]),
      }

const actions = {
  obey: (_, { event }) => [event.type],
  refuseMessage: () => [],
  poll: () => [],
  postpone: () => [],
  beginTurn: ({ cause }) => [cause],
  beginStep: () => [],
  tellParent: ({ type }) => [type],
  endTurn: ({ reason, text }) => [reason + text],
  crash: ({ error }) => [error],
}

const inOrder = (names: Iterable<string>) => [...names].sort()

export const agentPaths = {
  machine: agentMachine,
  // The goal has no bearing on the rest.
  find: () => [...pathsOf(agentMachine, movesIn), ...pathsOf(agentMachine, () => logged)],

  async follow({ agentMachine: machine }, { story, events }) {
    const contract = new AgentContract()
    const { actor, running, did, passedThrough, unstarted, play } = stage(machine, { actions })
    const told = []
    const check = async (move, event) => {
      told.push(move)
      await play(event)
      const { value, context } = actor.getSnapshot()
      const wasCapped = passedThrough.splice(0).some((state) => state.value.open?.turn.busy === 'capped')
      const seen = JSON.stringify([
        value,
        did.splice(0),
        inOrder(running.keys()),
        wasCapped,
        context.goal,
        context.question,
        context.unread,
        context.awaited,
        context.steps,
      ])
      const effects = contract.play(move)
      const capped = effects.includes('endTurn step-cap')
      const expected = JSON.stringify([
        contract.value,
        effects,
        inOrder(contract.running),
        capped,
        ...contract.shown,
      ])
      if (seen !== expected) expect.fail(`after ${told.join(', ')}: ${seen}, not ${expected}`)
    }

    for (const [index, move] of story.entries()) await check(move, events[index])
    if (unstarted.size > 0) expect.fail(`a false state was shown on the way of ${told.join(', ')}`)
    actor.stop()
  },
}
