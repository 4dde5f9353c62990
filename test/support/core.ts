import { afterEach } from 'vitest'
import { SimulatedClock } from 'xstate'
import { createJobRegistry } from 'xstate-jobs'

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

/** A producer that does nothing until the test says so. `hooks` replaces or adds to its hooks. */
export function handJob({ hooks = {}, ...declaration } = {}) {
  let resolve, reject
  const done = new Promise((...settlers) => ([resolve, reject] = settlers))
  const cancels = []
  const job = {
    kind: 'bash',
    label: 'hand-driven',
    run: () => ({ done, cancel: (reason) => void cancels.push(reason), ...hooks }),
    ...declaration,
  }
  const settle = (outcome = { status: 'completed' }) => (resolve(outcome), flush())
  return { job, cancels, settle, fail: (error) => (reject(error), flush()) }
}

/** Lets every pending promise callback run. */
export function flush() {
  return new Promise((resolve) => setImmediate(resolve))
}
