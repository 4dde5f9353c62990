import { expect } from 'vitest'
import { goalMachine } from '../../machines/agent/goal-machine.js'
import { stage } from './stage.js'
import { pathsOf } from './walk.js'

const maxRounds = 2

const moves = {
  set: { type: 'goal.set', objective: 'Ship' },
  'set blank': { type: 'goal.set', objective: ' ' },
  pause: 'goal.pause',
  resume: 'goal.resume',
  drop: 'goal.cancel',
  complete: { type: 'goal.completed', summary: 'Shipped' },
  block: { type: 'goal.blocked', summary: 'No key' },
  interrupt: { type: 'interrupted', why: 'It failed.' },
  idle: 'idle',
}

const actions = {
  recordGoal: ({ status }) => [status],
  beginRound: (_, { context }) => [context.goal?.round],
  awaitIdle: () => [],
  refuseBlank: () => [],
}

/** What the goal's chart should do, written without XState: the status, the round and the effects after a move. */
function after({ status, round }, move) {
  const stays = (...did) => ({ status, round, did })
  const becomes = (next, from = ['active']) => {
    if (!from.includes(status)) return stays()
    const isOver = next === 'completed' || next === 'cancelled'
    return { status: isOver ? 'none' : next, round: isOver ? undefined : round, did: [`recordGoal ${next}`] }
  }
  const activated = (at) => ({ status: 'active', round: at, did: ['recordGoal active', 'awaitIdle'] })
  const rests = status === 'paused' || status === 'blocked'
  const opens = status === 'active' && round < maxRounds
  return {
    set: activated(0),
    'set blank': stays('refuseBlank'),
    resume: rests ? activated(round < maxRounds ? round : 0) : stays(),
    pause: becomes('paused'),
    interrupt: becomes('paused'),
    block: becomes('blocked'),
    complete: becomes('completed'),
    drop: becomes('cancelled', ['active', 'paused', 'blocked']),
    idle: opens
      ? { status, round: round + 1, did: [`beginRound ${round + 1}`, 'awaitIdle'] }
      : becomes('paused'),
  }[move]
}

export const goalPaths = {
  machine: goalMachine,
  find: () =>
    [undefined, { objective: 'Ship', round: 1 }].flatMap((goal) =>
      pathsOf(goalMachine, () => moves, { input: { maxRounds, goal } }),
    ),

  async follow({ goalMachine: machine }, { input, story, events }) {
    const { actor, did, passedThrough, play } = stage(machine, { input, actions })
    const seen = () => {
      const { value, context } = actor.getSnapshot()
      return { status: value, round: context.goal?.round, did: did.splice(0) }
    }
    let expected = { status: input.goal ? 'paused' : 'none', round: input.goal?.round, did: [] }
    expect(seen()).toEqual(expected)
    passedThrough.length = 0
    for (const [index, move] of story.entries()) {
      await play(events[index])
      expect(seen(), story.slice(0, index + 1).join(', ')).toEqual((expected = after(expected, move)))
    }
    expect(passedThrough.filter(({ value, context }) => value === 'none' && context.goal)).toEqual([])
    actor.stop()
  },
}
