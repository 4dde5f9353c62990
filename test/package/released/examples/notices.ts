import { createJobRegistry, type JobSnapshot } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const jobs = createJobRegistry()
jobs.attachController('example')
const owner = jobs.createOwner('chat-1')
let openTurn: (batch: JobSnapshot[]) => void
const woken = new Promise<JobSnapshot[]>((resolve) => (openTurn = resolve))

const notices = jobs.openNotices(owner, { wake: (batch) => openTurn(batch) })

// During a turn, each step takes what has ended.
notices.busy()
const first = jobs.start({ ...shellJob({ command: 'true' }), owner })
await jobs.watch(first, 10_000, owner)
console.log(notices.take()?.[0]?.id) // prints: bash-1
notices.idle()

// Between turns, an ending wakes the owner.
jobs.start({ ...shellJob({ command: 'exit 3' }), owner })
for (const { id, detail } of await woken) console.log(id, detail) // prints: bash-2 exit code: 3

await jobs.dispose()
