import fc from 'fast-check'
import { expect, test } from 'vitest'
import * as core from 'xstate-jobs'
import { isLongRun, propertySettings, propertyTimeoutMs } from '../settings.js'
import { World } from './world.js'

const depth = 5

async function play(options, moves) {
  const world = new World(core, options)
  for (const move of moves) await world.play(move)
  const { choices, situation } = world
  await world.finish()
  return { choices, place: JSON.stringify(situation) }
}

/**
 * Plays the sequences that add up to `more` moves to `opening`, and gives the moves that it met. Of those that lead
 * to the same situation, only the first is taken further, except in a long run.
 */
async function explore(options, opening, more) {
  const [met, places] = [new Set(), new Set()]
  const queue = [opening]
  for (const moves of queue) {
    const { choices, place } = await play(options, moves)
    if (moves.length === opening.length + more || (places.has(place) && !isLongRun)) continue
    places.add(place)
    for (const move of choices) {
      met.add(move)
      queue.push([...moves, move])
    }
  }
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
  { timeout: propertyTimeoutMs },
  async ([, options, opening, more, expected]) => {
    expect(await explore(options, opening, more)).toEqual(new Set(expected))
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
      await play(chosen, sequence)
    })
    await expect(fc.assert(holds, propertySettings(150))).resolves.toBeUndefined()
  },
  propertyTimeoutMs,
)
