import { createActor, setup, toPromise } from 'xstate'
import { createJobRegistry, fromJob, jobMachine } from 'xstate-jobs'
import { chartJson, shareJobs, startInspector } from 'xstate-jobs/inspector'
import { shellJob } from 'xstate-jobs/shell'

const inspector = await startInspector({ quiet: true }) // without `quiet`, it prints the address on stderr
console.log(new URL(inspector.url).hostname) // prints: 127.0.0.1

const jobs = createJobRegistry({ inspect: inspector.inspect })
jobs.attachController('example')
const id = jobs.start(shellJob({ command: 'echo built' }))
console.log((await jobs.wait(id, 10_000)).status) // prints: completed

const release = setup({
  actors: { test: fromJob(() => shellJob({ command: 'echo passed' })) },
}).createMachine({
  initial: 'testing',
  states: { testing: { invoke: { src: 'test', onDone: 'tested' } }, tested: { type: 'final' } },
})

const actor = createActor(release, { inspect: inspector.inspect }).start()
await toPromise(actor)
console.log(actor.getSnapshot().value) // prints: tested

const chart = chartJson(jobMachine)
console.log(Object.keys(chart.states!).join(' ')) // prints: running stopping completed killed failed

await jobs.dispose()
await inspector.close()

const sharing = await shareJobs()
const shared = createJobRegistry({ inspect: sharing.inspect }) // `xstate-jobs ps` now lists its jobs
await shared.dispose()
await sharing.close()
