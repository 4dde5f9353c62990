import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'

function startHost() {
  const jobs = createJobRegistry({ store: openSqliteStore('job-state') })
  jobs.attachController('my-agent') // a registry starts jobs only once something has promised to read and stop them
  return { jobs, owner: jobs.createOwner('chat-1') } // the same id finds the same jobs
}

const first = startHost()
const id = first.jobs.start(shellJob({ command: 'sleep 1; echo built', owner: first.owner, persist: true }))
await first.jobs.dispose() // a shutdown: the command runs on, and this process could exit

const { jobs, owner } = startHost()
const { status, detail } = await jobs.wait(id, 20_000, owner)
console.log(id, status, detail) // prints: bash-1 completed exit code: 0
console.log(jobs.read(id, owner).text.trim()) // prints: built
await owner.dispose() // the conversation is over: its records go
await jobs.dispose()

const store = openSqliteStore('job-state', { maxTotalLogBytes: 100 * 1024 ** 2 })
const registry = createJobRegistry({ store })

// Clear away the jobs of every conversation that no longer exists.
const conversations = new Set(['chat-2'])
for (const ownerId of store.ownerIds()) {
  if (!conversations.has(ownerId)) await registry.createOwner(ownerId).dispose()
}
console.log(store.ownerIds()) // prints: []
await registry.dispose()
