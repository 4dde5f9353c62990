import { expect, test } from 'vitest'
import { initialTransition, transition } from 'xstate'
import { registryMachine } from 'xstate-jobs'

const after = (...events) =>
  events.reduce(
    (state, event) => transition(registryMachine, state, event)[0],
    initialTransition(registryMachine)[0],
  )
const request = {
  type: 'request',
  served: true,
  valid: true,
  ownerIsCurrent: true,
  slotsUsed: 0,
  slotLimit: 1,
}
const released = (ownersLeft) => ({ type: 'owner.released', ownersLeft })

test.each([
  ['no-controller', { served: false, valid: false, ownerIsCurrent: false, slotsUsed: 1 }],
  ['invalid-job', { valid: false, ownerIsCurrent: false, slotsUsed: 1 }],
  ['stale-owner', { ownerIsCurrent: false, slotsUsed: 1 }],
  ['limit-reached', { slotsUsed: 1 }],
  ['admitted', {}],
])('the verdict is %s when the facts are %j', (verdict, facts) => {
  expect(after({ ...request, ...facts }).context.verdict).toBe(verdict)
})

test('a registry drains from close until its last owner is released, and admits nothing meanwhile', () => {
  expect(after(released(0)).value).toBe('open')
  expect(after({ type: 'close' }, released(1), request)).toMatchObject({
    value: 'draining',
    context: { verdict: 'closed', admitted: 0 },
  })
  expect(after({ type: 'close' }, released(0))).toMatchObject({ value: 'closed', status: 'done' })
})
