import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { faults } from './faults.js'
import { plant } from './plant.js'
import { judge, shortfalls } from './verdict.js'

test.each(faults)('a planted fault still applies to the source: $name', async (fault) => {
  const source = readFileSync(new URL(`../../${fault.file}`, import.meta.url), 'utf8')
  expect(await plant(fault, source)).not.toBe(source)
})

test('a fault is refused if its text is missing or repeated, or if it breaks the syntax', async () => {
  const fault = { name: 'example', file: 'a.ts', find: 'go()', put: 'go(' }
  await expect(plant(fault, 'stop()')).rejects.toThrow('found it 0 times')
  await expect(plant(fault, 'go(); go()')).rejects.toThrow('found it 2 times')
  await expect(plant(fault, 'go()')).rejects.toThrow('syntax error')
})

test('a run passes with 90% caught, unless the survivor is in access, settlement or ordering', () => {
  const run = (caught, area) => [
    ...Array.from({ length: caught }, () => ({ area, name: 'seen', verdict: 'caught' })),
    { area, name: 'missed', verdict: 'survived' },
  ]
  expect(shortfalls(run(9, 'output'))).toEqual([])
  expect(shortfalls(run(8, 'output'))).toEqual([expect.stringContaining('90%')])
  for (const area of ['access', 'settlement', 'ordering']) {
    expect(shortfalls(run(99, area))).toEqual([expect.stringContaining('"missed" was not')])
  }
})

test('a timeout, an unknown name or a run that breaks down catches nothing', () => {
  const run = { failed: true, output: 'AssertionError', tests: [{ status: 'failed', fullName: 'a rule' }] }
  expect(judge(run)).toMatchObject({ verdict: 'caught', reason: 'a rule' })
  expect(judge({ ...run, failed: false, tests: [] }).verdict).toBe('survived')
  for (const change of [
    { timedOut: true },
    { output: 'Error: Test timed out in 30000ms.' },
    { output: 'ReferenceError: job is not defined' },
    { tests: [] },
  ]) {
    expect(judge({ ...run, ...change }).verdict).toBe('undecided')
  }
})
