import { expect, test } from 'vitest'
import manifest from '../../../../package.json' with { type: 'json' }
import { cli } from './cli.js'

test.each([[[]], [['--help']], [['run', '--help']]])('%j prints help and succeeds', async (args) => {
  expect(await cli(args)).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^Usage: xstate-jobs/) })
})

test('--version prints the version of the package', async () => {
  expect(await cli(['--version'])).toMatchObject({ exitCode: 0, stdout: manifest.version })
})

test.each([
  [['rnu'], "unknown command 'rnu'"],
  [['run'], "missing required argument 'command'"],
  [['run', '--jsno', 'true'], "unknown option '--jsno'"],
  [['run', '-c', '0', 'true'], 'Expected a whole number, 1 or more'],
  [['run', '--timeout-ms', '5 fortnights', 'true'], 'or a time such as 30s'],
  [['run', '--timeout-ms', '0s', 'true'], 'Expected a time of 1 ms or more'],
  [['run', 'echo hi', ' '], 'command 2 is empty'],
])('%j runs nothing and gets one clear line', async (args, cause) => {
  const { exitCode, stdout, stderr } = await cli(args)
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: '' })
  expect(stderr.split('\n')).toEqual([expect.stringContaining(cause)])
})
