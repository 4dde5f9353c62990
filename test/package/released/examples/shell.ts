import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const jobs = createJobRegistry()
jobs.attachController('my-agent')

const id = jobs.start(shellJob({ command: 'echo "Name?"; read name; echo "hi $name"; exit 3', stdin: true }))
await jobs.watch(id, 10_000, undefined, { pattern: 'Name' })
jobs.input(id, 'Ada\n')
const { status, detail } = await jobs.wait(id, 10_000)
console.log(status, detail) // prints: completed exit code: 3
console.log(jobs.peek(id, undefined, { tailLines: 1 }).text.trim()) // prints: hi Ada
await jobs.dispose()
