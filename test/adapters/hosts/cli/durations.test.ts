import { expect, test } from 'vitest'
import { durationOrZero } from '../../../../adapters/hosts/cli/arguments.js'
import { cli } from './cli.js'

test.for(
  Object.entries({
    '0': 0,
    '250': 250,
    '30_000': 30_000,
    '250ms': 250,
    '1.1s': 1100,
    ' 30 Seconds ': 30_000,
    '1m30s': 90_000,
    '2h': 7_200_000,
  }),
)('%j is %i ms', ([text, ms]) => {
  expect(durationOrZero(text)).toBe(ms)
})

test.for(['', 's', '1.5', '-1s', '1,5s', '1m30', '1e3', '3 months', '9'.repeat(20)])(
  '%j is no duration',
  (text) => {
    expect(() => durationOrZero(text)).toThrow('a time such as 30s')
  },
)

test('run takes a unit in --timeout-ms', async () => {
  expect((await cli(['run', '--timeout-ms', '0.05s', 'sleep 600'])).stdout).toContain('timed out after 50 ms')
})
