import { readdirSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { processes } from '../../../../adapters/process/process-host.js'
import { awaitFile, eventually, isInstalled, runHost, scratchDirectory } from '../../../support/processes.js'
import { setUpTools } from '../../hosts/tools/support.js'
import { endlessGraceMs, hostSource, setUpShell } from './support.js'

const mebibyte = 1024 ** 2
const spillPaths = (folder = processes.scratchFolder()) =>
  readdirSync(folder).flatMap((name) => (name.endsWith('.log') ? [join(folder, name)] : []))
const spillFiles = () => spillPaths().map((path) => statSync(path))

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

describe('a log on disk', () => {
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

  test('is private, loses nothing below its cap, and goes with its record', async () => {
    const { jobs, run } = setUpShell({ maxFinishedJobsPerOwner: 1 })
    const { id } = await run('seq 50000; echo ERROR here; seq 50000')
    expect(await jobs.filter(id, 'ERROR')).toMatchObject({ lines: [{ text: 'ERROR here' }], droppedBytes: 0 })
    expect(spillFiles().map(({ mode }) => mode & 0o777)).toEqual([0o600])
    await run('true')
    expect(spillFiles()).toEqual([])
  })

  test('shares a total cap with those of running jobs, and gives its room back', async () => {
    const limits = { maxTotalLogBytes: mebibyte }
    const { jobs, run, startReady, warnings } = setUpShell()
    await startReady('seq 120000; echo ready; sleep 300', limits)
    expect((await run('seq 120000', limits)).text).toMatch(
      /\n120000\n\[bytes .* are gone: .*maxTotalLogBytes.*\]\n$/,
    )
    expect(spillFiles().reduce((sum, { size }) => sum + size, 0)).toBeLessThanOrEqual(mebibyte)
    expect(warnings).toEqual([expect.stringContaining('maxTotalLogBytes')])
    await jobs.dispose()
    const next = setUpShell()
    await next.run('seq 120000', limits)
    expect(next.warnings).toEqual([])
  })

  test('takes its room from reported jobs, then from other finished ones, oldest first', async () => {
    const { jobs, start, warnings } = setUpShell()
    const finish = async () => {
      const id = start('seq 25000; echo FAIL; seq 25000', { maxTotalLogBytes: mebibyte })
      await eventually(() => jobs.get(id).status).toBe('completed')
      return id
    }
    const [unreported, older, newer] = [await finish(), await finish(), await finish()]
    for (const id of [newer, older]) jobs.acknowledge(id)
    const gone = async () => {
      const searches = await Promise.all(jobs.list().map(({ id }) => jobs.filter(id, 'FAIL')))
      return searches.flatMap(({ lines, snapshot }) => (lines.length > 0 ? [] : [snapshot.id]))
    }
    for (const expected of [[older], [older, newer], [unreported, older, newer]]) {
      await finish()
      expect(await gone()).toEqual(expected)
    }
    expect(jobs.read(older).text).toMatch(
      /^1\n2\n[^]*\n25000\n\[bytes 32768 to 179489 are gone: removed to make room for newer output .*\]\n$/,
    )
    expect(jobs.peek(older, undefined, { offset: 40_000 }).text).toMatch(
      /^.*\n.*are gone: removed to make room/,
    )
    expect(warnings).toEqual([])
  })

  test('of a foreground command gives way before that of an older, unreported job', async () => {
    const { jobs, owner, finish, say } = setUpTools({
      maxTotalLogBytes: mebibyte,
      foregroundMs: endlessGraceMs,
    })
    const id = await finish('seq 70000')
    await say('bash', { command: 'seq 70000' })
    await finish('seq 70000')
    expect(jobs.peek(id, owner).omitted).toBeUndefined()
    expect(await say('job_output', { job_id: 'output-1', offset: 50_000 })).toMatch(
      /^\[… bytes 50000 to \d+ left out/,
    )
  })

  test('survives the emptying of the temporary folder under its job, and states it afterwards', async () => {
    const { jobs, cwd, run, startReady, settled } = setUpShell()
    const old = await run('seq 50000')
    const live = await startReady(`seq 50000; echo ready; ${awaitFile('go')}; seq 50000`)
    for (const path of spillPaths()) rmSync(path)
    await run(`touch ${cwd}/go`)
    expect((await settled(live)).text).toHaveLength(2 * old.text.length + 'ready\n'.length)
    expect(() => jobs.peek(old.id)).toThrow('temporary file was deleted')
    expect(jobs.peek(old.id).text).toMatch(/^1\n[^]*\n50000\n\[bytes .* temporary file was deleted\]\n$/)
  })
})

test('finished jobs hold no descriptor, so more of them can be read than a host may open', async () => {
  const body = `
    const ids = []
    while (ids.length < 202) {
      ids.push(start('seq 40000'))
      await jobs.wait(ids.at(-1), 9e4)
    }
    console.log(ids.filter((id) => jobs.peekBytes(id).bytes.length === 228_894).length)`
  // Node's loader can itself have more than 128 modules open.
  const host = runHost(hostSource(scratchDirectory(), body), { before: 'ulimit -n 200' })
  expect(await host.ended).toMatchObject({ exitCode: 0, output: '202\n' })
})

test.each([
  ['a full disk', { before: 'ulimit -f 200' }, 'EFBIG'],
  ['a missing temporary folder', { env: { TMPDIR: '/no/such/dir' } }, 'ENOENT'],
])('%s costs the middle of the output, with one warning', async (_, options, code) => {
  const body = `
    const id = start('seq 300000')
    const { detail } = await jobs.wait(id, 9e4)
    const { text, omitted } = jobs.read(id)
    console.log(JSON.stringify([detail, text.slice(0, 2), text.split('\\n').at(-3), Boolean(omitted)]))`
  const { exitCode, output } = await runHost(hostSource(scratchDirectory(), body), options).ended
  expect(exitCode).toBe(0)
  expect(output).toContain(JSON.stringify(['exit code: 0', '1\n', '300000', true]))
  expect(output.match(/output is being dropped.*/g)).toEqual([expect.stringContaining(code)])
})
