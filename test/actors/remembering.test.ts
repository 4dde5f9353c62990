import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createActor, initialTransition, transition } from 'xstate'
import { jobMachine, ownerMachine } from 'xstate-jobs'
import { remembering } from '../../actors/remembering.js'

const maybe = (value) => fc.option(value, { nil: undefined })
const fields = { at: fc.nat(), detail: maybe(fc.string()), interruption: maybe(fc.string()), id: fc.string() }

const self = createActor(jobMachine)
const inert = { self, system: self.system, defer() {} }

test.each([
  ['job', jobMachine],
  ['owner', ownerMachine],
])("the %s's remembered transitions are those that XState works out", (_, chart) => {
  const logic = remembering(chart)
  // Endings are made rare, so that a walk gets somewhere first.
  const types = chart.events.flatMap((type) =>
    Array(/^work\.[ckf]|abandon|overdue$/.test(type) ? 1 : 3).fill(type),
  )
  const events = fc.array(fc.record({ type: fc.constantFrom(...types), ...fields }), {
    maxLength: 25,
    size: 'max',
  })
  const facts = ({ status, value, context }, effects) => ({
    status,
    value,
    context,
    effects: effects.map(({ type }) => type),
  })

  const agrees = (limit, walk) => {
    let [[snapshot], [expected]] = [logic, chart].map((each) =>
      initialTransition(each, { limit, stopTimeoutMs: limit }),
    )
    for (const event of walk) {
      const effects = []
      let named
      ;[expected, named] = transition(chart, expected, event)
      snapshot = logic.transition(snapshot, event, {
        ...inert,
        actionExecutor: (action) => effects.push(action),
      })
      const custom = ({ type }) => !type.startsWith('xstate.')
      expect(facts(snapshot, effects.filter(custom))).toEqual(facts(expected, named.filter(custom)))
      if (snapshot.status !== 'active') return
    }
  }
  fc.assert(fc.property(fc.integer({ min: 1, max: 3 }), events, agrees), { seed: 1, numRuns: 400 })
})
