import { describe, expect, test } from 'vitest'
import { createActor, createMachine, SimulatedClock, StateMachine } from 'xstate'
import * as core from 'xstate-jobs'
import { chartJson } from 'xstate-jobs/inspector'

const machines = Object.entries(core).filter(([, value]) => value instanceof StateMachine)
const nodesOf = (node) => [node, ...Object.values(node.states).flatMap(nodesOf)]
const transitionsOf = (node) => [...[...node.transitions.values()].flat(), ...(node.always ?? [])]
const roundTrip = (machine) => createMachine(JSON.parse(JSON.stringify(chartJson(machine))))

const outlineOf = ({ root }) =>
  nodesOf(root).map((node) => ({
    state: [node.id, node.type, node.description, node.initial.target.map(({ id }) => id)],
    transitions: transitionsOf(node).map(({ eventType, target, guard, actions, description }) => [
      eventType,
      target?.map(({ id }) => id),
      // The JSON has a guard's name, and never its params.
      guard?.type ?? guard,
      actions.length,
      description,
    ]),
  }))

test('the exported charts are found', () => {
  expect(machines.map(([name]) => name)).toEqual(
    expect.arrayContaining(['jobMachine', 'noticesMachine', 'registryMachine']),
  )
})

describe.each(machines)('%s', (_, machine) => {
  test('describes every state and transition', () => {
    const parts = nodesOf(machine.root).flatMap((node) => [node, ...transitionsOf(node)])
    const bare = parts.filter(({ description }) => !description)
    expect(bare.map(({ id, source, eventType }) => id ?? `${source.id} on ${eventType}`)).toEqual([])
  })

  test('is the same chart after JSON and createMachine', () => {
    expect(outlineOf(roundTrip(machine))).toEqual(outlineOf(machine))
    expect(chartJson(roundTrip(machine))).toEqual(chartJson(machine))
  })
})

test("a user's delays, history and re-entry survive the round trip", () => {
  const machine = createMachine({
    id: 'player',
    initial: 'on',
    states: {
      on: {
        initial: 'playing',
        states: {
          playing: { initial: 'intro', states: { intro: { after: { 100: 'song' } }, song: {} } },
          paused: {},
          last: { type: 'history', history: 'deep', target: 'paused' },
        },
        on: { off: 'off', again: { target: 'on', reenter: true } },
      },
      off: { on: { on: 'on.last' } },
    },
  })
  const json = chartJson(machine)
  expect(json.states.on.on.again).toMatchObject([{ reenter: true }])
  expect(json.states.on.states.last).toMatchObject({ history: 'deep', target: 'paused' })
  expect(chartJson(roundTrip(machine))).toEqual(json)

  const clock = new SimulatedClock()
  const actor = createActor(roundTrip(machine), { clock }).start()
  clock.increment(100)
  for (const type of ['off', 'on']) actor.send({ type })
  expect(actor.getSnapshot().value).toEqual({ on: { playing: 'song' } })
})
