import fc from 'fast-check'
import { expect, test } from 'vitest'
import { propertySettings, propertyTimeoutMs } from '../settings.js'
import { World } from './world.js'

const among = (weight, ...moves) => ({ weight, arbitrary: fc.constantFrom(...moves) })
const move = fc.oneof(
  among(40, 'speak', 'answer', 'call', 'approve', 'result', 'job ends', 'time'),
  among(25, 'set', 'resume', 'delegate', 'child calls', 'decline'),
  among(15, 'pause', 'cancel', 'complete', 'fail', 'child answers'),
  among(25, 'plug', 'plug slowly', 'loaded', 'load fails', 'unplug', 'call extra'),
  among(4, 'drop goals', 'drop jobs', 'renew all'),
  among(2, 'close', 'stop'),
)

// Only a subagent's question can be open while the agent is idle, and chance seldom leads there.
const opening = fc.constantFrom(
  [],
  ['set'],
  ['speak', 'delegate', 'answer', 'child calls', 'job ends'],
  ['plug', 'speak', 'call extra'],
)

test(
  'in any sequence a turn ends once, calls need approval, a question holds wakes, a person goes first, a plugin goes whole and close is final',
  async () => {
    const met = new Set()
    const limits = fc.record({ maxSteps: fc.constantFrom(5, 2, 1), maxRounds: fc.constantFrom(3, 1) })
    const moves = fc.array(move, { maxLength: 50, size: 'max' })
    const holds = fc.asyncProperty(limits, opening, moves, async (chosen, first, rest) => {
      const world = new World(chosen, met)
      for (const each of [...first, ...rest]) await world.play(each)
      await world.finish()
    })
    await fc.assert(holds, propertySettings(120))

    expect([...met]).toEqual(
      expect.arrayContaining([
        'a call runs',
        'a wake',
        'time while an idle agent asks',
        'set while an idle agent asks',
        'a message waits for the next turn',
        'an end during a call',
        'a removal during its call',
        'a removal during a request',
        'a load that fails',
      ]),
    )
  },
  propertyTimeoutMs,
)
