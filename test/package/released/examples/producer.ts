import { createJobRegistry, JobError, type JobOutcome, type JobStart, type Owner } from 'xstate-jobs'

declare module 'xstate-jobs' {
  interface JobKindMap {
    timer: 'timer'
  }
}

const timerJob = (delayMs: number, owner: Owner): JobStart => ({
  kind: 'timer',
  label: `ring in ${delayMs} ms`,
  owner,
  run() {
    let settle: (outcome: JobOutcome) => void
    const done = new Promise<JobOutcome>((resolve) => (settle = resolve))
    const timer = setTimeout(() => settle({ status: 'completed', output: 'ring' }), delayMs)
    const cancel = () => {
      clearTimeout(timer)
      settle({ status: 'killed' })
    }
    return { done, cancel }
  },
})

const jobs = createJobRegistry({ maxConcurrentJobsPerOwner: 1 })
jobs.attachController('example')
const owner = jobs.createOwner('chat-1')

jobs.onJobDone(({ id, status, detail, reported }) => {
  if (reported) return
  console.log(`${id} ${status}: ${detail}`) // prints: timer-1 killed: the user left
  jobs.acknowledge(id, owner)
})
const id = jobs.start(timerJob(60_000, owner))
jobs.interrupt(id, owner, 'the user left')
await jobs.watch(id, 1000, owner)

jobs.start(timerJob(60_000, owner))
try {
  jobs.start(timerJob(60_000, owner))
} catch (error) {
  if (error instanceof JobError) console.log(error.code) // prints: limit-reached
}
await jobs.dispose()
