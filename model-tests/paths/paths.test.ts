import { describe, expect, test } from 'vitest'
import { charts } from './charts.js'
import * as subject from './subject.js'
import { nodesUnder, transitionsOf } from './walk.js'

describe.for(charts)('the $machine.id chart', ({ machine, find, follow }) => {
  const nodes = nodesUnder(machine.root)

  test('describes each of its states and transitions', () => {
    const parts = [...nodes, ...nodes.flatMap(transitionsOf)]
    expect(parts.filter(({ description }) => !description).map(nameOf)).toEqual([])
  })

  test('keeps the contract on paths that take every event in every state', async () => {
    const paths = find()
    for (const path of paths) await follow(subject, path)

    const steps = new Set(paths.flatMap((path) => path.steps))
    const taken = new Set([...steps].flatMap(({ before, event }) => machine.getTransitionData(before, event)))
    // No user's move is an event that the chart raises itself, or none. The mutation test covers those.
    const missed = nodes
      .flatMap(transitionsOf)
      .filter((each) => !taken.has(each) && !['', 'turn.over'].includes(each.eventType))
    expect(missed.map(nameOf)).toEqual([])
  }, 120_000)
})

const nameOf = ({ id, source, eventType, description }) =>
  id ?? `${source.id} on ${eventType}: ${description}`
