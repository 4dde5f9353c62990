import { getShortestPaths } from '@xstate/graph'
import { expect, test } from 'vitest'
import { transition } from 'xstate'
import { noticesMachine } from '../../machines/notices-machine.js'
import { transitionsMissed } from '../paths/walk.js'
import { World } from './world.js'

const input = { maxWakes: 2 }
const outboxOf = (state) => state.value.open?.outbox
const plain = (...types) => types.map((type) => ({ type }))
const owing = (type) => [0, 1].map((owed) => ({ type, owed }))

/** The events that the public API can cause in a state. */
function eventsIn(state) {
  if (state.status === 'done') return []
  const outbox = outboxOf(state)
  return [
    ...plain('job.ended', 'owner.busy', 'owner.idle', 'person.spoke', 'close'),
    ...plain(state.value.open.wakeups === 'held' ? 'release' : 'hold'),
    ...(outbox === 'empty' ? [] : owing('taken')),
    ...(outbox === 'gathering' ? owing('due') : []),
    ...(outbox === 'waking' ? [...owing('wake.delivered'), ...plain('wake.failed')] : []),
  ]
}

// The shortest way to each state and context, followed by each event that can come there.
const paths = getShortestPaths(noticesMachine, {
  input,
  events: eventsIn,
  serializeState: ({ value, context }) => JSON.stringify([value, context]),
}).flatMap(({ state: end, steps: [first, ...rest] }) =>
  eventsIn(end).map((last) => {
    let state = first.state
    const steps = [...rest.map(({ event }) => event), last].map((event) => {
      const before = state
      state = transition(noticesMachine, before, event)[0]
      return { before, event, state }
    })
    return { steps }
  }),
)

/** The moves that cause an event, when `owed` endings are untold. */
function movesFor(event, owed) {
  const times = (count, move) => Array(Math.max(0, count)).fill(move)
  const arrange = event.owed ? times(1 - owed, 'settle') : times(owed, 'read')
  return {
    'job.ended': ['settle'],
    'owner.busy': ['busy'],
    'owner.idle': ['idle'],
    'person.spoke': ['speak'],
    hold: ['hold'],
    release: ['release'],
    close: ['dispose'],
    taken: [...times((event.owed ? 21 : 1) - owed, 'settle'), 'take'],
    due: [...arrange, 'time'],
    'wake.delivered': [...arrange, 'resolve'],
    'wake.failed': ['reject'],
  }[event.type]
}

test('the paths take every transition of the notices chart', () => {
  // No event selects an eventless transition, so these two are known by the step that they complete.
  expect(transitionsMissed(noticesMachine, paths)).toEqual([
    'notices.open.outbox.waiting on : A wake is allowed.',
    'notices.open.outbox.gathering on : No longer allowed.',
  ])
  const steps = paths.flatMap((path) => path.steps)
  const changes = new Set(steps.map(({ before, state }) => `${outboxOf(before)} to ${outboxOf(state)}`))
  expect(changes).toContain('waiting to gathering')
  expect(changes).toContain('gathering to waiting')
})

test('real notices follow every path, and keep their guarantees on the way', async () => {
  for (const { steps } of paths) {
    let actor
    const inspect = ({ actorRef }) => actorRef.logic.config === noticesMachine.config && (actor ??= actorRef)
    const world = new World({ ...input, wake: 'pends', inspect })
    for (const { event, state } of steps) {
      for (const move of movesFor(event, world.owed.length)) await world.play(move)
      const { value, context } = actor.getSnapshot()
      expect([value, context], world.story).toEqual([state.value, state.context])
    }
    await world.finish()
  }
}, 120_000)
