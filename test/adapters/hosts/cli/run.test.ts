import { expect, test } from 'vitest'
import { awaitFile } from '../../../support/processes.js'
import { cli, outputOf } from './cli.js'

test('--concurrency holds commands back, and the exit code is that of the first to fail', async () => {
  const { stdout, exitCode } = await cli(['run', '-c', '1', 'echo a\necho b >&2', 'exit 3', 'exit 4'])
  expect(stdout.split('\n')).toEqual([
    'bash-1 started: echo a echo b >&2',
    'bash-1 | a',
    'bash-1 | b',
    'bash-1 completed (exit code: 0)',
    'bash-2 started: exit 3',
    'bash-2 failed (exit code: 3)',
    'bash-3 started: exit 4',
    'bash-3 failed (exit code: 4)',
    'summary: 1 succeeded, 2 failed',
    '  bash-2 failed (exit code: 3): exit 3',
    '  bash-3 failed (exit code: 4): exit 4',
  ])
  expect(exitCode).toBe(3)
})

test('more jobs than a registry gives one owner can run at once', async () => {
  const commands = [...Array(11).fill(awaitFile('go')), 'touch go']
  expect((await cli(['run', '-c', '12', ...commands])).exitCode).toBe(0)
})

test('lines are whole and printed once, however they were written', async () => {
  const { stdout } = await cli([
    'run',
    `printf 'one '; touch a; ${awaitFile('b')}; printf 'line\\n10%%'; sleep 0.1; printf '\\r100%%\\n\\nend'`,
    `${awaitFile('a')}; printf '\\033[31mred\\033[0m\\n\\303'; sleep 0.1; printf '\\251\\377\\n'; touch b`,
  ])
  expect(outputOf(stdout, 'bash-1')).toEqual(['one line', '10%␍', '100%', '', 'end'])
  expect(outputOf(stdout, 'bash-2')).toEqual(['red', 'é\ufffd'])
})

test('long output arrives complete and in order', async () => {
  const { stdout } = await cli(['run', 'seq 200000'])
  expect(outputOf(stdout, 'bash-1').join()).toBe(Array.from({ length: 200_000 }, (_, n) => n + 1).join())
})

test('an overlong line is broken between characters', async () => {
  const { stdout } = await cli(['run', "yes € | head -n 500000 | tr -d '\\n'"])
  const pieces = outputOf(stdout, 'bash-1')
  expect(pieces).toHaveLength(2)
  expect(pieces.join('') === '€'.repeat(500_000)).toBe(true)
})

test('--json prints one event per line', async () => {
  const { stdout } = await cli(['run', '--json', 'echo hi; exit 2'])
  expect(stdout.split('\n').map((line) => JSON.parse(line))).toMatchObject([
    { type: 'started', id: 'bash-1', index: 0, command: 'echo hi; exit 2' },
    { type: 'output', id: 'bash-1', line: 'hi' },
    { type: 'ended', id: 'bash-1', status: 'completed', exitCode: 2 },
  ])
})

test('--timeout-ms stops a job and fails the run', async () => {
  const { stdout, exitCode } = await cli(['run', '--timeout-ms', '100', 'sleep 60'])
  expect(stdout).toMatch(/bash-1 killed .*timed out after 100 ms/)
  expect(exitCode).toBe(1)
})

test("--fail-fast stops the rest, and gives the failing command's code", async () => {
  const { stdout, exitCode } = await cli([
    'run',
    '--fail-fast',
    '-c',
    '2',
    'sleep 600',
    'exit 7',
    'echo never',
  ])
  expect(stdout).toContain('bash-1 killed (bash-2 did not succeed)\n')
  expect(stdout).toContain('not started: echo never\nsummary: 1 failed, 1 killed, 1 not started\n')
  expect(exitCode).toBe(7)
})
