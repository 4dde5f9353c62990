import { createJobRegistry } from 'xstate-jobs'
import type { SubagentProvider } from 'xstate-jobs/subagent'
import { ralphJob, workflowJob } from 'xstate-jobs/workflow'

// A stand-in for codexProvider() or claudeCodeProvider(), so that this runs without a model.
const provider: SubagentProvider = {
  name: 'scripted',
  start: ({ prompt }) => ({
    result: Promise.resolve(prompt.startsWith('Review') ? '{"bugs": 2}' : '{"status": "complete"}'),
    dispose() {},
  }),
}

const jobs = createJobRegistry()
jobs.attachController('example')
const owner = jobs.createOwner('chat-1')

const script = `
  phase('Review')
  const schema = { type: 'object', properties: { bugs: { type: 'integer' } }, required: ['bugs'] }
  const reviews = await pipeline(args.files, (file) => agent('Review ' + file, { label: file, schema }))
  return reviews.map((review) => review?.bugs ?? null)
`
const id = jobs.start(workflowJob({ script, args: { files: ['a.ts'] }, provider, owner }))
await jobs.wait(id, 600_000, owner)
console.log(jobs.read(id, owner).text.trimEnd())
// prints: phase: Review
// prints: agent 1 started: a.ts
// prints: agent 1 completed: a.ts
// prints: result: [2]

const loop = jobs.start(
  ralphJob({ objective: 'Delete notes.txt', check: '! test -e notes.txt', provider, owner }),
)
const { detail } = await jobs.wait(loop, 600_000, owner)
console.log(detail) // prints: complete in round 1, and the check passed

const sum = jobs.start(
  workflowJob({ script: 'return args.a + args.b', args: { a: 1, b: 2 }, provider, owner }),
)
console.log((await jobs.wait(sum, 600_000, owner)).data) // prints: 3

await jobs.dispose()
