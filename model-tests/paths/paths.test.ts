import { describe, expect, test } from 'vitest'
import { charts } from './charts.js'
import { takeApart } from './parts.js'
import * as product from './subject.js'

describe.for(charts)('the $machine.id chart', { timeout: 300_000 }, (chart) => {
  const { machine } = chart

  test('describes each of its states and transitions', () => {
    const states = [...machine.idMap.values()].map(({ id, description }) => [id, description])
    const transitions = takeApart(machine).parts.filter(({ transition }) => transition)
    const all = [...states, ...transitions.map(({ name, transition }) => [name, transition.description])]
    expect(all.filter(([, description]) => !description)).toEqual([])
  })

  test('keeps the contract on every path', async () => {
    for (const path of chart.find()) await chart.follow(product, path)
  })
})
