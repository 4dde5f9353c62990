import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { asyncJob, createJobRegistry } from 'xstate-jobs'
import {
  checkProducer,
  createFakeJob,
  createJobDoneEvent,
  createJobResult,
  createVirtualClock,
} from 'xstate-jobs/testing'

const coverage = await checkProducer({
  input: fc.string(),
  create: (text) => asyncJob({ kind: 'bash', label: 'echo' }, ({ signal }) => sleep(10, text, { signal })),
  expectedOutput: (text) => text,
})
console.log(coverage.endings.failed, coverage.unchecked) // prints: 0 []

const jobs = createJobRegistry()
jobs.attachController('test')
const build = createFakeJob({ label: 'npm run build' })
const id = jobs.start(build)
build.write('compiling')
await build.exit(2)
console.log(jobs.read(id).text, jobs.get(id).detail) // prints: compiling exit code: 2

const clock = createVirtualClock()
const timedJobs = createJobRegistry({ clock })
timedJobs.attachController('test')
const slow = createFakeJob({ timeoutMs: 60_000 })
timedJobs.start(slow)
await clock.advance(60_000)
console.log(slow.cancels[0]) // prints: timed out after 60000 ms

const { snapshot, output } = createJobResult({ exitCode: 1, output: '2 tests failed' })
console.log(snapshot.status, snapshot.detail, output) // prints: completed exit code: 1 2 tests failed

const event = createJobDoneEvent('tests', { exitCode: 0 })
console.log(event.type, event.output.snapshot.data) // prints: xstate.done.actor.tests { exitCode: 0 }

await jobs.dispose()
await timedJobs.dispose()
