import { createJobRegistry, succeeded } from 'xstate-jobs'
import { exitCodeOf, shellJob } from 'xstate-jobs/shell'

const jobs = createJobRegistry()
const owner = jobs.createOwner('build')
jobs.attachController('my program', owner)

const id = jobs.start(shellJob({ command: 'echo hello; exit 3', owner }))
const job = await jobs.wait(id, 10_000, owner)
console.log(job.status, job.detail) // prints: completed exit code: 3

console.log(exitCodeOf(job), succeeded(job)) // prints: 3 false

const message = 'costs $5; really *'
const echo = jobs.start(shellJob({ file: 'printf', args: ['%s', message], captureStdout: true, owner }))
const { data } = await jobs.wait(echo, 10_000, owner)
console.log(data) // prints: { exitCode: 0, stdout: 'costs $5; really *' }

await owner.dispose()
