import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { eventually, hasProc, runHost, scratchDirectory } from '../../../support/processes.js'
import { hostSource, setUpShell } from './support.js'

const badInput = [
  [{ command: ' \n' }, 'command: it is empty'],
  [{ command: 7 }, 'command: expected a string'],
  [{ command: 'echo \0' }, 'command: it holds a NUL'],
  [{ cwd: '/no/such/dir' }, '/no/such/dir: it does not exist'],
  [{ cwd: '/dev/null' }, '/dev/null: it is not a directory'],
  [{ env: null }, 'env: expected an object'],
  [{ env: { 'A=B': '' } }, '"A=B" cannot be'],
  [{ env: { A: '\0' } }, 'env.A: it holds a NUL'],
  [{ graceMs: -1 }, 'graceMs'],
  [{ timeoutMs: -1 }, 'timeoutMs'],
  [{ maxLogBytes: 0 }, 'maxLogBytes'],
  [{ maxTotalLogBytes: 1.5 }, 'maxTotalLogBytes'],
]

test.each(badInput)('%j is refused with its cause', (options, cause) => {
  const { jobs, start } = setUpShell()
  const message = expect.stringContaining(cause)
  expect(() => start('true', options)).toThrow(expect.objectContaining({ code: 'invalid-job', message }))
  expect(jobs.list()).toEqual([])
})

test.runIf(hasProc)('refusals, failed spawns and finished jobs leak no descriptor or file', async () => {
  const directory = scratchDirectory()
  const body = `
    const { readdirSync } = await import('node:fs')
    async function round() {
      for (const [options] of ${JSON.stringify(badInput)}) try { start('true', options) } catch {}
      const { status, detail } = await jobs.wait(start('true', { stdin: true, env: { A: 'x'.repeat(4e6) } }), 9e4)
      await jobs.wait(start('true', { stdin: true }), 9e4)
      await jobs.wait(start('true #' + 'x'.repeat(2e5)), 9e4)
      await new Promise((resolve) => setTimeout(resolve))
      return [status + ': ' + detail, readdirSync('/proc/self/fd').length]
    }
    const first = await round()
    for (let count = 0; count < 5; count++) await round()
    console.log(JSON.stringify([first, await round()]))`
  const { output } = await runHost(hostSource(directory, body), { env: { TMPDIR: directory } }).ended
  const [first, last] = JSON.parse(output)
  expect(first[0]).toMatch(/^failed: could not start: .*E2BIG/)
  expect(last).toEqual(first)
  await eventually(() => readdirSync(directory)).toEqual([])
})

test('a long command can be killed before it has been read', async () => {
  const { start, kill } = setUpShell()
  expect((await kill(start(`sleep 300 #${'x'.repeat(3e6)}`, { graceMs: 200 }))).status).toBe('killed')
})

test('Windows is refused', () => {
  const { platform } = process
  onTestFinished(() => void Object.defineProperty(process, 'platform', { value: platform }))
  Object.defineProperty(process, 'platform', { value: 'win32' })
  const message = expect.stringContaining('Windows')
  expect(() => shellJob({ command: 'dir' })).toThrow(
    expect.objectContaining({ code: 'unsupported', message }),
  )
})

test('a 3 MB command runs, with its stdin and a short label', async () => {
  const { jobs, start, settled } = setUpShell()
  const id = start(`text=${'x'.repeat(3e6)}; read -r line; echo \${#text} $line`, { stdin: true })
  jobs.input(id, 'typed\n')
  const { text, label } = await settled(id)
  expect(text).toBe('3000000 typed\n')
  expect(label).toHaveLength(1000)
})

test.each([
  'echo one\nif then',
  'echo "unclosed',
  'true\n\nno-such-program',
  'echo $0 $# $- $LINENO\necho $LINENO',
  'echo >&3; echo >&4',
  '-x',
])('%j reads as it does under plain bash -c', async (command) => {
  const plain = spawnSync('sh', ['-c', 'exec bash -c -- "$0" 2>&1 </dev/null', command], { encoding: 'utf8' })
  expect(await setUpShell().run(command)).toMatchObject({
    text: plain.stdout,
    data: { exitCode: plain.status },
  })
})

test.each(['a.b', 'a-b', '1st', 'two words', 'é'])('a variable named %j is passed on', async (name) => {
  const { text } = await setUpShell().run(`printenv '${name}'`, { env: { [name]: 'a\n$b' } })
  expect(text).toBe('a\n$b\n')
})

test('exported functions and shell options reach the command', async () => {
  const env = { 'BASH_FUNC_greet%%': '() { echo hi; }', SHELLOPTS: 'errexit', BASHOPTS: 'nullglob' }
  const ending = await setUpShell().run('greet; echo no-such-*; [[ -o privileged ]] || false; echo on', {
    env,
  })
  expect(ending).toMatchObject({ text: 'hi\n\n', detail: 'exit code: 1' })
})

test("a job gets the host's environment, then plain-output settings, then its own changes", async () => {
  const body = `
    const id = start('echo $KEPT \${GONE-unset} \${FORCE_COLOR-unset} $TERM $PAGER', { env: { GONE: undefined, PAGER: 'mine' } })
    await jobs.wait(id, 9e4)
    console.log(jobs.read(id).text + process.env.TERM + ' ' + process.env.GONE)`
  const env = { KEPT: 'kept', GONE: 'here', FORCE_COLOR: '1', TERM: 'xterm' }
  const { output } = await runHost(hostSource(scratchDirectory(), body), { env }).ended
  expect(output).toBe('kept unset unset xterm-256color mine\nxterm here\n')
})
