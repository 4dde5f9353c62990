// What actors/xstate/unpublished.ts takes from XState. If a release of XState changes one, the test of that name fails.
import { expect, test, vi } from 'vitest'
import { createActor, createMachine, fromCallback } from 'xstate'
import { detachFromParent, parentOf, stopEventType } from '../../actors/xstate/unpublished.js'

const finishing = createMachine({
  initial: 'on',
  states: { on: { on: { end: 'off' } }, off: { type: 'final' } },
})

function parentThatListens() {
  const heard = []
  return {
    heard,
    parent: createActor(fromCallback(({ receive }) => receive(({ type }) => heard.push(type)))).start(),
  }
}

test('parentOf gives the parent of an invoked actor and of a created one, and nothing for a root', () => {
  const root = createActor(createMachine({ invoke: { id: 'child', src: finishing } })).start()
  const created = createActor(finishing, { parent: root })
  expect([root.getSnapshot().children.child, created, root].map(parentOf)).toEqual([root, root, undefined])
})

test("detachFromParent, even in an observer's complete, keeps an actor's end from its parent", () => {
  const { parent, heard } = parentThatListens()
  for (const id of ['attached', 'detached']) {
    const child = createActor(finishing, { id, parent }).start()
    if (id === 'detached') child.subscribe({ complete: () => detachFromParent(child) })
    child.send({ type: 'end' })
  }
  expect(heard).toEqual(['xstate.done.actor.attached'])
})

test('stopEventType is what logic receives when its actor is stopped', () => {
  const transition = vi.fn((state, _event) => state)
  createActor({
    transition,
    getInitialSnapshot: () => ({ status: 'active' }),
    getPersistedSnapshot: (state) => state,
  })
    .start()
    .stop()
  expect(transition.mock.calls.map(([, event]) => event.type)).toEqual([stopEventType])
})

test('stopEventType, when it is sent, stops an actor that has a parent', () => {
  const child = createActor(finishing, { parent: parentThatListens().parent }).start()
  const complete = vi.fn()
  child.subscribe({ complete })
  child.send({ type: stopEventType })
  expect([child.getSnapshot().status, complete.mock.calls.length]).toEqual(['stopped', 1])
})
