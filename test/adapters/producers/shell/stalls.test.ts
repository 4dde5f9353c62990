import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { within } from '../../../../adapters/flow/within.js'
import { awaitFile, isAlive } from '../../../support/processes.js'
import { setUpShell, sleeper, stall } from './support.js'

test('what happened during a stall is seen before the time is up', async () => {
  await new Promise(setImmediate)
  const child = spawn('true')
  const waited = within(1, once(child, 'exit'))
  do stall(5)
  while (isAlive(child.pid))
  await waited
  expect(child.exitCode).toBe(0)
})

test('a clean-up that waits for a stalled host to read its output is not forced', async () => {
  const { cwd, startReady, printed, kill } = setUpShell()
  const trap = `echo stopping; ${awaitFile('go')}; head -c 70000 /dev/zero; ${awaitFile('resumed')}; exit`
  const id = await startReady(`trap '${trap}' TERM; ${sleeper} & wait`, { graceMs: 1500 })
  const ending = kill(id, 'enough')
  await printed(id, '^stopping')
  writeFileSync(join(cwd, 'go'), '')
  stall(3000)
  writeFileSync(join(cwd, 'resumed'), '')
  expect(await ending).toMatchObject({ status: 'killed', detail: 'enough' })
})
