import { createJobRegistry, JobError, succeeded } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const jobs = createJobRegistry({ maxConcurrentJobsPerOwner: 4 })
jobs.attachController('my-program')
const owner = jobs.createOwner('chat-1')

const build = jobs.start(shellJob({ command: 'echo built', owner }))
console.log(build) // prints: bash-1

const quick = await jobs.runInForeground(shellJob({ command: 'echo hi', owner }), { promoteAfterMs: 30_000 })
console.log(jobs.read(quick.snapshot.id, owner).text.trim()) // prints: hi
quick.release()

jobs.start({ ...shellJob({ command: 'sleep 60', owner }), name: 'web' })
console.log(jobs.get('web', owner).status) // prints: running

console.log((await jobs.wait(build, 10_000, owner)).detail) // prints: exit code: 0

console.log(succeeded(jobs.get(build, owner))) // prints: true

console.log(jobs.list(owner).length) // prints: 2

const view = jobs.view(owner)
console.log(view.getSnapshot() === view.getSnapshot()) // prints: true

console.log(jobs.kill('web', owner)) // prints: requested
console.log((await jobs.wait('web', 10_000, owner)).status) // prints: killed

const guest = jobs.createOwner('chat-2', { maxConcurrentJobs: 1 })
jobs.start(shellJob({ command: 'sleep 60', owner: guest }))
await guest.dispose()
console.log(guest.signal.aborted) // prints: true

const plugin = jobs.shareOwner(owner, 'the plugin was unloaded')
const watcher = jobs.start(shellJob({ command: 'sleep 60', owner: plugin }))
await plugin.dispose()
console.log(jobs.get(watcher, owner).status) // prints: killed

const team = jobs.createScope()
team.onJobDone(({ label }) => console.log(label, 'has ended'))
const member = jobs.createOwner('chat-3', { scope: team })
await jobs.wait(jobs.start(shellJob({ command: 'true', owner: member })), 10_000, member)
// prints: true has ended

const stopListening = jobs.onChange(({ type }) => console.log(type), owner)
await jobs.wait(jobs.start(shellJob({ command: 'true', owner })), 10_000, owner)
// prints: started
// prints: ended
stopListening()

const held = jobs.hold(build)
await owner.dispose()
console.log(held.peek().text.trim()) // prints: built
held.release()

jobs.reserveIds(['bash-41'])
console.log(jobs.start(shellJob({ command: 'true' }))) // prints: bash-42

try {
  jobs.get('bash-99')
} catch (error) {
  if (error instanceof JobError) console.log(error.code) // prints: unknown-job
}

await jobs.dispose()
