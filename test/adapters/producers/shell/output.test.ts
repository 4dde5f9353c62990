import { statSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import {
  descriptorsOf,
  eventually,
  hasProc,
  isInstalled,
  runHost,
  scratchDirectory,
} from '../../../support/processes.js'
import { hostSource, setUpShell } from './support.js'

const mebibyte = 1024 ** 2
const spillFiles = () =>
  descriptorsOf().flatMap(({ path, target }) => (/xstate-jobs-.*\.log/.test(target) ? [statSync(path)] : []))

test('stdout and stderr keep their order', async () => {
  const { text } = await setUpShell().run('for n in {1..500}; do echo out$n; echo err$n >&2; done')
  expect(text).toBe(Array.from({ length: 500 }, (_, n) => `out${n + 1}\nerr${n + 1}\n`).join(''))
})

test('/dev/stderr and /dev/stdout can be opened, and truncate nothing', async () => {
  expect((await setUpShell().run('echo a; echo b >/dev/stderr; echo c >/dev/stdout')).text).toBe('a\nb\nc\n')
})

test('reads on both sides of a split character join to it', async () => {
  const { jobs, start, settled } = setUpShell()
  const id = start(String.raw`printf '\xe2\x82'; read; printf '\xac\n'`, { stdin: true })
  await eventually(() => jobs.peek(id).size).toBe(2)
  const first = jobs.read(id).text
  jobs.input(id, '\n')
  await settled(id)
  expect(first + jobs.read(id).text).toBe('€\n')
})

test.runIf(isInstalled('python3'))('Python does not hold its output back', async () => {
  const { start, printed } = setUpShell()
  expect(await printed(start(`python3 -c 'import time; print("up"); time.sleep(300)'`), '^up')).toBe('up')
})

test('stdin is closed unless asked for', async () => {
  expect((await setUpShell().run('cat; echo eof')).text).toBe('eof\n')
})

test('a prompt can be read and answered', async () => {
  const { jobs, start, printed, settled } = setUpShell()
  const id = start(`printf 'Go? '; read a; echo got:$a; cat`, { stdin: true })
  await printed(id, 'Go\\?')
  jobs.input(id, 'y\nrest', undefined, { close: true })
  expect(() => jobs.input(id, 'more')).toThrow('stdin is closed')
  expect((await settled(id)).text).toBe('Go? got:y\nrest')
})

test('input that nobody reads is bounded, and harms neither the job nor the host', async () => {
  const { jobs, startReady, kill } = setUpShell()
  const id = await startReady('exec <&-; echo ready; sleep 300', { stdin: true })
  expect(() => jobs.input(id, 'x'.repeat(5 * mebibyte))).toThrow('4 MiB')
  jobs.input(id, 'unheard')
  expect((await kill(id)).status).toBe('killed')
})

describe.runIf(hasProc)('a log on disk', () => {
  test('stays within its cap under endless output, whose end can be read', async () => {
    const { jobs, start, kill } = setUpShell()
    const id = start('echo first; yes', { maxLogBytes: mebibyte })
    const tail = () => jobs.peek(id, undefined, { tailLines: 2 })
    await eventually(() => tail().size).toBeGreaterThan(50 * mebibyte)
    expect(spillFiles().map(({ size }) => size)).toEqual([mebibyte])
    expect((await kill(id)).text).toMatch(/^first\ny\n/)
    expect(tail().text).toMatch(/y\n$/)
  })

  test('holds 64 MiB of a 150 MB line, with its end', async () => {
    const { text } = await setUpShell().run(
      `printf START; head -c 150000000 /dev/zero | tr '\\0' x; echo END`,
    )
    expect([text.slice(0, 6), text.slice(-5)]).toEqual(['STARTx', 'xEND\n'])
    expect(spillFiles().map(({ size }) => size)).toEqual([64 * mebibyte])
  })

  test('is private, has no name, loses nothing below its cap, and goes with its record', async () => {
    const { jobs, run } = setUpShell({ maxFinishedJobsPerOwner: 1 })
    const { id } = await run('seq 50000; echo ERROR here; seq 50000')
    expect(await jobs.filter(id, 'ERROR')).toMatchObject({ lines: [{ text: 'ERROR here' }], droppedBytes: 0 })
    expect(spillFiles().map(({ mode, nlink }) => [mode & 0o777, nlink])).toEqual([[0o600, 0]])
    await run('true')
    expect(spillFiles()).toEqual([])
  })

  test('shares a total cap with the others, and gives its room back', async () => {
    const flood = ['seq 120000', { maxTotalLogBytes: mebibyte }]
    const { jobs, run, warnings } = setUpShell()
    await run(...flood)
    expect((await run(...flood)).text).toMatch(/\n120000\n$/)
    expect(spillFiles().reduce((sum, { size }) => sum + size, 0)).toBeLessThanOrEqual(mebibyte)
    expect(warnings).toEqual([expect.stringContaining('maxTotalLogBytes')])
    await jobs.dispose()
    const next = setUpShell()
    await next.run(...flood)
    expect(next.warnings).toEqual([])
  })
})

test.each([
  ['a full disk', { before: 'ulimit -f 200' }, 'EFBIG'],
  ['a missing temporary folder', { env: { TMPDIR: '/no/such/dir' } }, 'ENOENT'],
])('%s costs the middle of the output, with one warning', async (_, options, code) => {
  const body = `
    const id = start('seq 300000')
    const { detail } = await jobs.wait(id, 9e4)
    const { text, omitted } = jobs.read(id)
    console.log(JSON.stringify([detail, text.slice(0, 2), text.slice(-7), Boolean(omitted)]))`
  const { exitCode, output } = await runHost(hostSource(scratchDirectory(), body), options).ended
  expect(exitCode).toBe(0)
  expect(output).toContain(JSON.stringify(['exit code: 0', '1\n', '300000\n', true]))
  expect(output.match(/output is being dropped.*/g)).toEqual([expect.stringContaining(code)])
})
