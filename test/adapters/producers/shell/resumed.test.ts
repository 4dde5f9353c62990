import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { awaitFile, eventually, runHost, scratchDirectory, stateOf } from '../../../support/processes.js'

const limitMs = 300

// The host stops itself as its timers begin, so that none can fire before the stop, however slow the machine.
const source = (cwd) => `
  import { createJobRegistry } from 'xstate-jobs'
  import { shellJob } from 'xstate-jobs/shell'
  const jobs = createJobRegistry()
  jobs.attachController('test')
  const shell = (command, more) => ({ ...shellJob({ command, cwd: ${JSON.stringify(cwd)} }), ...more })
  const gate = ${JSON.stringify(awaitFile('go'))}

  const printer = jobs.start(shell(gate + '; echo READY; touch printed; sleep 60'))
  const stopped = jobs.start(shell('trap "' + gate + '; touch stopped; exit" TERM; echo up; sleep 60 & wait', { stopTimeoutMs: ${limitMs} }))
  await jobs.watch(stopped, 20000, undefined, { pattern: 'up' })
  const timed = jobs.start(shell(gate + '; touch ended', { timeoutMs: ${limitMs} }))
  const line = jobs.watch(printer, ${limitMs}, undefined, { pattern: 'READY' })
  const waited = jobs.wait(timed, ${limitMs})
  jobs.kill(stopped, undefined, 'enough')
  for (let turns = 0; turns < 3; turns++) await new Promise(setImmediate)
  process.kill(process.pid, 'SIGSTOP')

  const endings = await Promise.all([waited, jobs.wait(timed, 20000), jobs.wait(stopped, 20000)])
  console.log((await line).result, endings.map(({ status, detail }) => status + ', ' + detail).join(' | '))
  await jobs.dispose()`

test('a host that was stopped and resumed sees what happened meanwhile before it believes a timer', async () => {
  const cwd = scratchDirectory()
  const host = runHost(source(cwd))
  await eventually(() => stateOf(host.child.pid)).toBe('T')
  writeFileSync(join(cwd, 'go'), '')
  await eventually(() =>
    ['printed', 'stopped', 'ended'].filter((name) => !existsSync(join(cwd, name))),
  ).toEqual([])
  await sleep(limitMs + 1500)
  host.child.kill('SIGCONT')
  expect((await host.ended).output).toBe(
    'matched completed, exit code: 0 | completed, exit code: 0 | killed, enough\n',
  )
})
