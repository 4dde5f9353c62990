import { setTimeout as sleep } from 'node:timers/promises'
import { asyncJob, createJobRegistry } from 'xstate-jobs'
import { checkProducer, createFakeJob, createVirtualClock } from 'xstate-jobs/testing'

declare module 'xstate-jobs' {
  interface JobKindMap {
    countdown: 'countdown'
  }
}

const countdown = (from: number) =>
  asyncJob({ kind: 'countdown', label: `count from ${from}` }, async ({ signal, write }) => {
    for (let left = from; left > 0; left--) {
      write(`${left} `)
      await sleep(5, undefined, { signal })
    }
    return 'go'
  })

const { endings, unchecked } = await checkProducer({ create: () => countdown(3), expectedOutput: '3 2 1 go' })
console.log(endings.failed, unchecked) // prints: 0 []

const clock = createVirtualClock()
const jobs = createJobRegistry({ clock })
jobs.attachController('test')
const fake = createFakeJob({ timeoutMs: 60_000 })
const id = jobs.start(fake)
fake.write('compiling')
console.log(jobs.read(id).text) // prints: compiling
await clock.advance(60_000)
console.log(jobs.get(id).status, fake.cancels[0]) // prints: killed timed out after 60000 ms
await jobs.dispose()
