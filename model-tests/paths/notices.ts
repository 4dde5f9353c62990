import { noticesMachine } from 'xstate-jobs'
import { World } from '../notices/world.js'
import { pathsOf } from './walk.js'

const input = { maxWakes: 2 }

function movesIn({ value: { open } }) {
  const owing = (type, when) => ({
    [`${type}, nothing owed`]: when && { type, owed: 0 },
    [`${type}, more owed`]: when && { type, owed: 1 },
  })
  return {
    settle: 'job.ended',
    busy: 'owner.busy',
    idle: 'owner.idle',
    speak: 'person.spoke',
    close: 'close',
    hold: open.wakeups === 'allowed' && 'hold',
    release: open.wakeups === 'held' && 'release',
    reject: open.outbox === 'waking' && 'wake.failed',
    ...owing('taken', open.outbox !== 'empty'),
    ...owing('due', open.outbox === 'gathering'),
    ...owing('wake.delivered', open.outbox === 'waking'),
  }
}

/** The world's moves that lead up to an event with so much owed, and cause it. */
function worldMoves(move, owed) {
  const times = (count, each) => Array(Math.max(0, count)).fill(each)
  const [type, state] = move.split(', ')
  const more = state === 'more owed'
  const arrange = more ? times(1 - owed, 'settle') : times(owed, 'read')
  const moves = {
    taken: [...times((more ? 21 : 1) - owed, 'settle'), 'take'],
    due: [...arrange, 'time'],
    'wake.delivered': [...arrange, 'resolve'],
  }
  return moves[type] ?? [move]
}

export const noticesPaths = {
  machine: noticesMachine,
  find: () => pathsOf(noticesMachine, movesIn, { input }),

  async follow(core, { story }) {
    const world = new World(core, { ...input, wake: 'pends' })
    for (const move of story) for (const each of worldMoves(move, world.owed.length)) await world.play(each)
    await world.finish()
  },
}
