import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { hasProc, isAlive, isInstalled } from '../../../support/processes.js'
import { bin, cli, printed } from './cli.js'

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
  ['SIGHUP', 129],
])('%s stops the jobs, prints their last output, starts no more and exits %i', async (signal, code) => {
  const server = `trap 'printf bye; exit' ${signal === 'SIGINT' ? 'INT' : 'TERM'}; echo pid $$; while :; do sleep 0.05; done`
  const child = cli(['run', '-c', '1', server, 'touch second'])
  const [, pid] = await printed(child, /\| pid (\d+)\n/)
  child.kill(signal)
  const { stdout, exitCode } = await child
  expect(stdout).toMatch(
    /bash-1 \| bye\nbash-1 killed.*\nnot started: touch second\nsummary: 1 killed, 1 not started\n/,
  )
  expect(exitCode).toBe(code)
  expect(existsSync(join(child.directory, 'second'))).toBe(false)
  expect(() => process.kill(Number(pid), 0)).toThrow('ESRCH')
})

test.runIf(hasProc && isInstalled('python3'))(
  "Ctrl-C runs Python's finally, and no further command",
  async () => {
    const python = (handler) =>
      `python3 -c 'import time\ntry:\n  print("ready"); time.sleep(600)\n${handler}'`
    const commands = [
      python('finally: time.sleep(0.3); print("cleaned up")'),
      `${python('except KeyboardInterrupt: print("handled"); exit(2)')} || touch second`,
      '(echo ready; exec sleep 600) & wait',
    ]
    const child = cli(['run', ...commands])
    await printed(child, /(\| ready\n[^]*){3}/)
    child.kill('SIGINT')
    const { stdout, exitCode } = await child
    expect(stdout).toContain('bash-1 | cleaned up\n')
    expect(stdout).toContain('bash-2 | handled\n')
    expect(stdout.match(/^bash-\d killed \(received SIGINT\)$/gm)).toHaveLength(3)
    expect([exitCode, existsSync(join(child.directory, 'second'))]).toEqual([130, false])
  },
)

test('a closed pipe ends the run quietly and leaves no process', async () => {
  const child = spawn(process.execPath, [bin, 'run', 'while :; do echo pid $$; sleep 0.02; done'])
  let stderr = ''
  child.stderr.on('data', (chunk) => (stderr += chunk))
  const [, pid] = await printed(child, /\| pid (\d+)\n/)
  child.stdout.destroy()
  const [exitCode] = await once(child, 'close')
  expect({ exitCode, stderr }).toEqual({ exitCode: 141, stderr: '' })
  expect(() => process.kill(Number(pid), 0)).toThrow('ESRCH')
})

test('the run waits for a reader that has stalled, until a second signal', async () => {
  const child = spawn(process.execPath, [bin, 'run', 'echo pid $$; seq 400000'])
  let stdout = ''
  child.stdout.on('data', (chunk) => (stdout += chunk))
  const [, pid] = await printed(child, /\| pid (\d+)\n/)
  child.stdout.pause()
  await expect.poll(() => isAlive(Number(pid)), { timeout: 20_000 }).toBe(false)
  const signals = setInterval(() => child.kill('SIGINT'), 50)
  const [exitCode] = await once(child, 'exit')
  clearInterval(signals)
  child.stdout.destroy()
  expect(exitCode).toBe(130)
  expect(stdout).not.toContain('bash-1 | 400000')
})
