import fc from 'fast-check'
import { expect, test } from 'vitest'
import { propertySettings, propertyTimeoutMs } from '../settings.js'
import { World } from './world.js'

const depth = 5

/** Plays every sequence of moves that extends `moves` to `length`, and gives the moves that it met. */
async function explore(options, moves, length, met = new Set()) {
  const world = new World(options)
  for (const move of moves) await world.play(move)
  const choices = moves.length < length ? world.choices : []
  await world.finish()
  for (const move of choices) await explore(options, [...moves, move], length, met.add(move))
  return met
}

const always = ['settle', 'read', 'take', 'busy', 'idle', 'hold', 'release', 'dispose']
const waking = [...always, 'time', 'speak']
const pending = [...waking, 'resolve', 'reject']

test.for([
  ['wakes succeed', { wake: 'returns', maxWakes: 1 }, [], depth + 1, waking],
  ['wakes throw', { wake: 'throws', maxWakes: 1 }, ['settle'], depth, waking],
  ['a wake is pending', { wake: 'pends', maxWakes: 2 }, ['settle', 'time'], depth, pending],
  ['delivery is quiet', { wake: 'returns', delivery: 'quiet' }, [], depth, always],
])(
  'every interleaving keeps the guarantees when %s',
  { timeout: 300_000 },
  async ([, options, opening, more, expected]) => {
    expect(await explore(options, opening, opening.length + more)).toEqual(new Set(expected))
  },
)

test(
  'long random sequences keep the guarantees',
  async () => {
    const options = fc.record({
      wake: fc.constantFrom('returns', 'throws', 'pends'),
      maxWakes: fc.constantFrom(3, 2, 1, 0),
      delivery: fc.constantFrom('wakeup', 'wakeup', 'wakeup', 'quiet'),
    })
    const move = fc.oneof(
      { weight: 40, arbitrary: fc.constantFrom('settle', 'time', 'idle', 'release') },
      { weight: 30, arbitrary: fc.constantFrom(...pending.filter((name) => name !== 'dispose')) },
      { weight: 15, arbitrary: fc.constantFrom('returns', 'throws', 'pends', 'tick', 'neighbour') },
      { weight: 1, arbitrary: fc.constant('dispose') },
    )
    const moves = fc.array(move, { maxLength: 100, size: 'max' })
    const holds = fc.asyncProperty(options, moves, async (chosen, sequence) => {
      await explore(chosen, sequence, 0)
    })
    await expect(fc.assert(holds, propertySettings(300))).resolves.toBeUndefined()
  },
  propertyTimeoutMs,
)
