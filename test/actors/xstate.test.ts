// What actors/xstate/unpublished.ts takes from XState. If a release of XState changes one, the test of that name fails.
import { expect, test, vi } from 'vitest'
import { assign, createActor, createMachine, fromCallback } from 'xstate'
import {
  afterUpdate,
  detachFromParent,
  hasGeneratedId,
  hideEndFromParent,
  machineOf,
  overrideMethods,
  parentOf,
  stopEventType,
  transitionsOf,
  withoutBuiltInPrefix,
  writtenNameOf,
} from '../../actors/xstate/unpublished.js'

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

test("hideEndFromParent keeps an actor's end from its parent, which it has again afterwards", async () => {
  const { parent, heard } = parentThatListens()
  const child = createActor(finishing, { parent }).start()
  child.subscribe({ complete: () => hideEndFromParent(child) })
  child.send({ type: 'end' })
  await Promise.resolve()
  expect(heard).toEqual([])
  expect(parentOf(child)).toBe(parent)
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

test("detachFromParent, in an observer's error, keeps an actor's crash from its parent", () => {
  const { parent, heard } = parentThatListens()
  const crash = () => {
    throw new Error('it broke')
  }
  for (const id of ['attached', 'detached']) {
    const child = createActor(createMachine({ on: { crash: { actions: crash } } }), { id, parent }).start()
    child.subscribe({ error: () => id === 'detached' && detachFromParent(child) })
    child.send({ type: 'crash' })
  }
  expect(heard).toEqual(['xstate.error.actor.attached'])
})

test('machineOf gives the machine of an actor that is being created, and nothing for other logic', () => {
  const found = []
  const inspect = ({ type, actorRef }) => type === '@xstate.actor' && found.push(machineOf(actorRef))
  for (const logic of [finishing, fromCallback(() => {})]) createActor(logic, { inspect })
  expect(found).toEqual([finishing, undefined])
})

test('hasGeneratedId tells the actors that were given no id from those that were', () => {
  const root = createActor(createMachine({ invoke: [{ src: finishing }, { id: 'named', src: finishing }] }))
  const { named, ...unnamed } = root.getSnapshot().children
  expect([root, ...Object.values(unnamed)].map(hasGeneratedId)).toEqual([true, true])
  expect([named, createActor(finishing, { id: 'named' })].map(hasGeneratedId)).toEqual([false, false])
})

test("withoutBuiltInPrefix gives the plain name of one of XState's actions, and leaves other names", () => {
  expect([assign({})['type'], 'notify'].map(withoutBuiltInPrefix)).toEqual(['assign', 'notify'])
})

test("writtenNameOf gives the key that the transition for one of XState's events is written under", () => {
  const { root } = createMachine({
    initial: 'working',
    states: {
      working: {
        on: { 'my.event': {} },
        onDone: {},
        invoke: { src: finishing, onDone: {}, onError: {}, onSnapshot: {} },
        after: { 500: {} },
      },
    },
  })
  const names = [...root.states.working.transitions.keys()].map(writtenNameOf)
  expect(names).toEqual(['my.event', 'onDone', 'onDone', 'onError', 'onSnapshot', 'after 500'])
})

test('transitionsOf gives the transitions of a microstep that an inspector is told of', () => {
  const taken = []
  const inspect = (event) => event.type === '@xstate.microstep' && taken.push(...transitionsOf(event))
  createActor(finishing, { inspect }).start().send({ type: 'end' })
  expect(taken.map(({ source, target }) => [source.key, target[0].key])).toEqual([['on', 'off']])
})

test('overrideMethods gives logic that runs as the machine does, with the given methods in place of its own', () => {
  const start = vi.fn()
  const actor = createActor(overrideMethods<typeof finishing>(finishing, { start })).start()
  actor.send({ type: 'end' })
  expect([start.mock.calls.length, actor.getSnapshot().value]).toEqual([1, 'off'])
})

test('afterUpdate, while a snapshot is restored, calls back only once the actor has started', () => {
  const callback = vi.fn()
  const restoreSnapshot = (snapshot, scope) => {
    afterUpdate(scope, callback)
    return finishing.restoreSnapshot(snapshot, scope)
  }
  const snapshot = createActor(finishing).getPersistedSnapshot()
  const actor = createActor(overrideMethods<typeof finishing>(finishing, { restoreSnapshot }), { snapshot })
  expect(callback).not.toHaveBeenCalled()
  actor.start()
  expect(callback).toHaveBeenCalledOnce()
})
