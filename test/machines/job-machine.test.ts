import { expect, test } from 'vitest'
import { initialTransition, transition } from 'xstate'
import { jobMachine } from 'xstate-jobs'

const after = (...events) =>
  events.reduce((state, event) => transition(jobMachine, state, event)[0], initialTransition(jobMachine)[0])
const endings = [
  ['work.completed', 'completed'],
  ['work.killed', 'killed'],
  ['work.failed', 'failed'],
  ['abandon', 'failed'],
]

test.each(endings)('%s ends a live job as %s, and no later event changes that', (type, value) => {
  const later = [{ type: 'stop' }, ...endings.map(([other]) => ({ type: other, at: 2, detail: 'late' }))]
  for (const earlier of [[], [{ type: 'stop' }]]) {
    const state = after(...earlier, { type, at: 1, detail: 'first' }, ...later)
    expect(state).toMatchObject({
      status: 'done',
      value,
      context: { finishedAt: 1, detail: expect.stringMatching(/^first/) },
    })
  }
})

test.each(endings)('an outcome that waits for own jobs is not changed by %s', (type) => {
  const state = after(
    { type: 'owner.opened' },
    { type: 'work.completed', at: 1 },
    { type, at: 2, detail: 'late' },
    { type: 'overdue', at: 3 },
    { type: 'owner.closed', at: 4 },
  )
  expect([state.value, state.context.detail, state.context.finishedAt]).toEqual(['completed', undefined, 4])
})

test.each([
  [undefined, 'timed out'],
  ['SIGTERM', 'timed out; SIGTERM'],
  ['it timed out', 'it timed out'],
])('with the detail %s, the first interruption is named once', (detail, expected) => {
  const stops = ['timed out', 'again'].map((interruption) => ({ type: 'stop', interruption }))
  expect(after(...stops, { type: 'work.killed', at: 1, detail }).context.detail).toBe(expected)
})
