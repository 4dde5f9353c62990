import { getShortestPaths } from '@xstate/graph'
import { expect, test } from 'vitest'
import { agentMachine } from '../../machines/agent/agent-machine.js'
import { AgentModel } from './model.js'
import { ending, Stage, undescribedIn } from './stage.js'

const limits = { maxSteps: 2, maxRounds: 2 }

const sent = Object.entries({
  speak: { type: 'user.message', text: 'Hello' },
  'speak blank': { type: 'user.message', text: ' ' },
  wake: { type: 'jobs.finished' },
  news: { type: 'news', news: { type: 'text', text: 'Hello' } },
  cancel: { type: 'cancel' },
  close: { type: 'close' },
  ask: { type: 'person.asked' },
  settle: { type: 'person.answered' },
  set: { type: 'goal.set', objective: 'Ship' },
  'set blank': { type: 'goal.set', objective: '' },
  pause: { type: 'goal.pause' },
  resume: { type: 'goal.resume' },
  drop: { type: 'goal.cancel' },
  complete: { type: 'goal.completed', summary: 'Shipped' },
  block: { type: 'goal.blocked', summary: 'No key' },
}).map(([name, event]) => ({ name, ...event }))

const fail = { error: new Error('failed') }
const endings = {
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

function eventsIn(state) {
  if (state.status === 'done') return []
  const possible = endings[state.value.open?.turn.busy ?? state.value.toString()] ?? {}
  return [...sent, ...Object.entries(possible).map(([name, result]) => ending(state, name, result))]
}

/** The shortest way to each state and context, followed by each event that can come there. */
function pathsFrom(input, events = eventsIn) {
  return getShortestPaths(agentMachine, {
    input,
    events,
    serializeState: ({ value, context }) => JSON.stringify([value, context]),
  }).flatMap(({ state, steps }) =>
    eventsIn(state).map((last) => ({ input, events: [...steps.slice(1).map(({ event }) => event), last] })),
  )
}

test('every state and transition of the agent chart is described', () => {
  expect(undescribedIn(agentMachine)).toEqual([])
})

test('on paths through every state and transition, the agent chart does what the model does', async () => {
  const effects = []
  const actions = {
    recordMessage: () => effects.push('recordMessage'),
    beginTurn: () => effects.push('beginTurn'),
    beginStep: () => effects.push('beginStep'),
    tellParent: () => effects.push('tellParent'),
    beginRound: ({ context }) => effects.push(`beginRound ${context.goal.round}`),
    endTurn: (_, { reason }) => effects.push(`endTurn ${reason}`),
    recordGoal: (_, { status }) => effects.push(`recordGoal ${status}`),
  }
  const actors = ['compact', 'request', 'runCalls', 'awaitCalls', 'close', 'holdWakeUps']
  const stage = new Stage(agentMachine, actors, actions)
  const resumed = [1, 2].flatMap((round) => pathsFrom({ ...limits, goal: { objective: 'Ship', round } }, []))

  for (const { input, events } of [...pathsFrom(limits), ...resumed]) {
    const model = new AgentModel(input)
    const actor = stage.start(input)
    actor.on('*', ({ type }) => effects.push(`emit ${type}`))
    const expected = []
    for (const event of events) {
      await stage.play(actor, event)
      expected.push(...model.play(event.name))
    }
    expect(
      {
        value: actor.getSnapshot().value,
        effects: effects.splice(0),
        running: new Set(stage.running.keys()),
      },
      events.map(({ name }) => name).join(', '),
    ).toEqual({ value: model.value, effects: expected, running: new Set(model.running) })
    actor.stop()
  }
  expect(stage.missed).toEqual([])
}, 120_000)
