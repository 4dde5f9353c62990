import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { refusal } from '../registry/support.js'
import { contentOf, play, steps } from './gaps.js'
import { collect, producing, spillOf } from './support.js'

test('a skip is a stated gap, wherever it falls', async () => {
  const { jobs, owner, id, log, settle } = producing()
  log.skip(2)
  log.write('one\n')
  log.skip(3)
  log.write('two\n')
  log.skip(4)
  await settle()
  const gap = (from, to) => `[… bytes ${from} to ${to} left out …]\n`
  expect(await collect(jobs.follow(id, owner))).toBe(`${gap(0, 2)}one\n${gap(6, 9)}two\n${gap(13, 17)}`)
  expect(jobs.peek(id, owner).omitted).toEqual({ from: 0, to: 17 })
  expect((await jobs.filter(id, 'o', owner)).lines.map(({ offset }) => offset)).toEqual([2, 9])
})

test('half a character stays before the gap, and a skip of nothing or after the end changes nothing', () => {
  const log = createOutputLog()
  log.write('\ud83d')
  log.skip(5)
  log.skip(0)
  log.end()
  log.skip(5)
  expect([log.kept(), log.size]).toEqual([[{ from: 0, to: 3 }], 8])
  for (const bad of [-1, 1.5, NaN, '1']) expect(() => log.skip(bad)).toThrow(refusal('invalid-argument'))
})

test('a log keeps exactly the written bytes in its beginning and its end, with or without a spill', () => {
  const property = fc.property(
    steps(60),
    fc.integer({ min: 1, max: 80 }),
    fc.nat(300),
    (all, memoryBytes, more) => {
      const capacity = memoryBytes + (more > 200 ? 0 : more)
      const log = createOutputLog({ memoryBytes, spill: more > 200 ? undefined : spillOf(capacity) })
      const model = []
      for (const step of all) {
        play(step, log, model)
        const head = Math.floor(capacity / 4)
        const fits = (at) => at < head || at >= model.length - (capacity - head)
        const expected = model.map((byte, at) => (fits(at) ? byte : undefined))
        expect(contentOf(log)).toEqual(expected)
        expect(log.droppedBytes).toBe(expected.filter((byte) => byte === undefined).length)
      }
    },
  )
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test('a spill that fails among skips never gives a wrong byte', () => {
  const property = fc.property(steps(60), fc.nat(300), (all, budget) => {
    const log = createOutputLog({ memoryBytes: 16, spill: spillOf(120, budget) })
    const model = []
    for (const step of all) play(step, log, model)
    const content = contentOf(log)
    expect(content).toEqual(model.map((byte, at) => content[at] && byte))
    expect(content.slice(-12)).toEqual(model.slice(-12))
  })
  fc.assert(property, { seed: 2, numRuns: 300 })
})

test('a spill that fails now and then, in mid-write, never gives a wrong byte', () => {
  const property = fc.property(steps(60), fc.infiniteStream(fc.boolean()), (all, faults) => {
    const store = spillOf(120).open()
    const write = (position, bytes) => {
      const fails = faults.next().value
      store.write(position, fails ? bytes.subarray(0, bytes.length / 2) : bytes)
      if (fails) throw new Error('disk full')
    }
    const log = createOutputLog({
      memoryBytes: 16,
      spill: { maxBytes: 120, open: () => ({ ...store, write }) },
    })
    const model = []
    for (const step of all) {
      play(step, log, model)
      const content = contentOf(log)
      expect(content.join()).toBe(model.map((byte, at) => content[at] && byte).join())
    }
  })
  fc.assert(property, { seed: 5, numRuns: 300 })
})
