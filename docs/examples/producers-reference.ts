import { setTimeout as sleep } from 'node:timers/promises'
import { asyncJob, createJobRegistry, type JobOutcome, type JobStart } from 'xstate-jobs'

const jobs = createJobRegistry()
jobs.attachController('example')

declare module 'xstate-jobs' {
  interface JobKindMap {
    upload: 'upload'
    timer: 'timer'
  }
}

const upload = asyncJob({ kind: 'upload', label: 'report.pdf' }, async ({ signal, write }) => {
  write('uploading\n')
  await sleep(10, undefined, { signal })
  return { detail: '3 pages', data: { pages: 3 } }
})
const { id, status, detail } = await jobs.wait(jobs.start(upload), 10_000)
console.log(id, status, detail) // prints: upload-1 completed 3 pages

const timer: JobStart = {
  kind: 'timer',
  label: 'ring in a minute',
  run() {
    let settle: (outcome: JobOutcome) => void
    const done = new Promise<JobOutcome>((resolve) => (settle = resolve))
    const handle = setTimeout(() => settle({ status: 'completed', output: 'ring' }), 60_000)
    const cancel = () => {
      clearTimeout(handle)
      settle({ status: 'killed' })
    }
    return { done, cancel }
  },
}
const timerId = jobs.start(timer)
jobs.kill(timerId)
console.log((await jobs.wait(timerId, 10_000)).status) // prints: killed

await jobs.dispose()
