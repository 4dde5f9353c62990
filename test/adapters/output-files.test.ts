import { readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { copyOutput, outputIn } from '../../adapters/disk/output-files.js'
import { cutOut, Mirror } from '../../adapters/disk/output-mirror.js'
import { contentOf, play, steps } from '../actors/output/gaps.js'
import { scratchDirectory } from '../support/processes.js'

function mirrored(folder, memoryBytes) {
  const log = createOutputLog({ memoryBytes })
  copyOutput(outputIn(folder), log)
  const mirror = new Mirror(log, folder)
  log.watch(() => mirror.catchUp())
  return log
}

test('a folder holds all that its log keeps and no wrong byte, whenever another writer takes over', () => {
  const parent = scratchDirectory()
  let runs = 0
  const property = fc.property(
    steps(1500),
    fc.integer({ min: 1, max: 9000 }),
    fc.nat(24),
    (all, cap, handover) => {
      const folder = join(parent, String(runs++))
      const model = []
      let log = mirrored(folder, cap)
      for (const [index, step] of all.entries()) {
        if (index === handover) {
          log = mirrored(folder, cap)
          log.skip(model.length - log.size)
        }
        play(step, log, model)
      }
      const [onDisk, inLog] = [contentOf(outputIn(folder), model.length), contentOf(log)]
      expect(model.findIndex((byte, at) => onDisk[at] !== ((inLog[at] ?? onDisk[at]) && byte))).toBe(-1)
      expect(inLog.findIndex((byte, at) => byte && byte !== onDisk[at])).toBe(-1)
    },
  )
  fc.assert(property, { seed: 3, numRuns: 100 })
})

test.each([100, 10_000, 3_000_000])('a folder stays near the cap under writes of %i bytes', (length) => {
  const [folder, cap] = [scratchDirectory(), length < 1000 ? 50_000 : 1_000_000]
  const log = mirrored(folder, cap)
  while (log.size < 10 * cap) log.write(new Uint8Array(length))
  const bytes = outputIn(folder)
    .kept()
    .reduce((sum, { from, to }) => sum + to - from, 0)
  expect(bytes).toBeGreaterThanOrEqual(cap)
  expect(bytes).toBeLessThan(1.3 * cap)
  expect(readdirSync(folder).length).toBeLessThan(40)
})

test('an empty file and a stranger are ignored, and a file that goes cuts a read short', () => {
  const folder = scratchDirectory()
  const files = { '0.log': 'ab', '2.log': 'cd', '4.log': 'ef', '9.log': '', '.DS_Store': 'x' }
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text)
  const output = outputIn(folder)
  expect([output.kept(), String(output.bytes(1, 99))]).toEqual([[{ from: 0, to: 6 }], 'bcdef'])
  rmSync(join(folder, '2.log'))
  expect(String(output.bytes(1, 99))).toBe('b')
})

test('a cut takes exactly its range out of a folder, and says why', () => {
  const parent = scratchDirectory()
  let runs = 0
  const property = fc.property(steps(1500), fc.nat(9000), fc.nat(9000), (all, from, length) => {
    const [folder, model] = [join(parent, String(runs++)), []]
    const log = mirrored(folder, 1e6)
    for (const step of all) play(step, log, model)
    const to = from + length + 1
    cutOut(folder, { from, to, reason: 'no room' })
    const output = outputIn(folder)
    const expected = model.map((byte, at) => (from <= at && at < to ? undefined : byte))
    expect(contentOf(output, model.length).join()).toBe(expected.join())
    expect(output.loss).toEqual({ from, to, reason: 'no room' })
  })
  fc.assert(property, { seed: 4, numRuns: 40 })
})
