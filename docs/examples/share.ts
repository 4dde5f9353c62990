import { createJobRegistry } from 'xstate-jobs'
import { shareJobs } from 'xstate-jobs/inspector'
import { shellJob } from 'xstate-jobs/shell'

const { inspect } = await shareJobs()
const jobs = createJobRegistry({ inspect }) // or createActor(machine, { inspect })
jobs.attachController('my-program')
const id = jobs.start(shellJob({ command: 'echo xstate-jobs ps would show this' }))
console.log((await jobs.wait(id, 20_000)).status) // prints: completed
