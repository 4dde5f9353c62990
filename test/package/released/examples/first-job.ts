import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const jobs = createJobRegistry()
jobs.attachController('my-agent') // declares that something will collect and stop jobs
const owner = jobs.createOwner('chat-1')

const id = jobs.start(shellJob({ command: 'echo built', owner })) // returns at once
const { status, detail } = await jobs.wait(id, 10_000, owner)
console.log(id, status, detail) // prints: bash-1 completed exit code: 0
console.log(jobs.read(id, owner).text.trim()) // prints: built
await jobs.dispose() // stops whatever still runs, and waits for it
