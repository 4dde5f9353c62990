import { afterEach } from 'vitest'
import { SimulatedClock } from 'xstate'
import { createJobRegistry } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'

const registries = []

afterEach(() => {
  for (const jobs of registries.splice(0)) void jobs.dispose()
})

/** A registry on a virtual clock, with a controller, one owner and a list of its warnings. */
export function setUp(options = {}) {
  const clock = new SimulatedClock()
  const warnings = []
  const jobs = createJobRegistry({ clock, onWarning: (message) => warnings.push(message), ...options })
  registries.push(jobs)
  const detach = jobs.attachController('test')
  return { jobs, clock, warnings, detach, owner: jobs.createOwner('alice') }
}

/** A fake job that ignores a cancel, and can do what no sound producer does: have any `hooks`, or `fail` by rejecting. */
export function handJob({ hooks = {}, ...declaration } = {}) {
  const fake = createFakeJob({ ignoresCancel: true, streams: false })
  const sound = fake.run()
  let reject
  const done = new Promise((resolve, rejecter) => ((reject = rejecter), void sound.done.then(resolve)))
  const job = {
    kind: 'bash',
    label: 'hand-driven',
    run: () => ({ done, cancel: (reason) => sound.cancel(reason), ...hooks }),
    ...declaration,
  }
  return { job, cancels: fake.cancels, settle: fake.settle, fail: (error) => (reject(error), flush()) }
}

/** Lets every pending promise callback run. */
export function flush() {
  return new Promise((resolve) => setImmediate(resolve))
}
