import { expect, onTestFinished, test } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { exitCodeOf, shellJob } from 'xstate-jobs/shell'
import { patienceMs } from '../../../support/processes.js'

function start(command: string) {
  const jobs = createJobRegistry()
  onTestFinished(() => jobs.dispose())
  jobs.attachController('test')
  return { jobs, id: jobs.start(shellJob({ command })) }
}

test.each([0, 3])('a command that exits %i has that code', async (code) => {
  const { jobs, id } = start(`exit ${code}`)
  expect(exitCodeOf(await jobs.wait(id, patienceMs))).toBe(code)
})

test('a live command has no code, nor has one that exits 0 because it was killed', async () => {
  const { jobs, id } = start(`trap 'exit 0' TERM; echo ready; while :; do sleep 0.05; done`)
  await jobs.watch(id, patienceMs, undefined, { pattern: 'ready' })
  expect(exitCodeOf(jobs.get(id))).toBeUndefined()
  jobs.kill(id)
  const killed = await jobs.wait(id, patienceMs)
  expect(killed).toMatchObject({ status: 'killed', data: { exitCode: 0 } })
  expect(exitCodeOf(killed)).toBeUndefined()
})

test.for([null, 'text', { exitCode: '0' }])("another producer's data %j is no code", (data) => {
  expect(exitCodeOf({ status: 'completed', data })).toBeUndefined()
})
