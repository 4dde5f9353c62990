import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { setUp } from '../../support/core.js'
import { scratchDirectory } from '../../support/processes.js'
import { begin } from './support.js'

export const stateFolder = () => join(scratchDirectory(), 'state')

/** A registry over a real state folder. While a method's name is in `broken`, the store fails at it. */
export function host(
  folder = stateFolder(),
  { producers = [], maxTotalLogBytes = 1024 ** 3, ...options } = {},
) {
  const real = openSqliteStore(folder, { producers, maxTotalLogBytes })
  onTestFinished(() => real.close())
  const broken = new Set()
  const store = new Proxy(real, {
    get: (_, name) =>
      broken.has(name)
        ? () => {
            throw new Error('disk full')
          }
        : real[name],
  })
  const world = setUp({ store, ...options })
  const next = (where, more) => host(where, { producers, ...options, ...more })
  return {
    ...world,
    folder,
    store,
    broken,
    restart: async (more = {}) => (await world.jobs.dispose(), next(folder, more)),
    /** The next host of the files as they are now, as if this one had been killed. */
    crash(more = {}) {
      const copy = stateFolder()
      cpSync(folder, copy, { recursive: true })
      return next(copy, more)
    },
  }
}

/** A job that streams, and ends as soon as it is cancelled. */
export function streaming({ jobs, owner }) {
  const log = createOutputLog()
  const hand = begin(jobs, owner, { hooks: { log, cancel: () => void hand.settle({ status: 'killed' }) } })
  return { ...hand, log }
}

/** A producer of work that outlives its hosts. `hold` is the latest host's hold on it. */
export function outliving(hooksOf = (): object => ({ log: createOutputLog() })) {
  const ticket = { producer: 'hand', key: 7 }
  const work = {
    name: 'hand',
    calls: [],
    hold: undefined,
    reattach: (given, stored) => (work.calls.push(`reattach ${given.key}`), attach(stored)),
    job: {
      kind: 'bash',
      label: 'lasting',
      persist: true,
      run: (stored) => (work.calls.push('run'), attach(stored)),
    },
  }
  function attach(stored) {
    let settle
    const done = new Promise((resolve) => (settle = resolve))
    const note = (call) => () => void work.calls.push(call)
    const persistence = { ticket, commit: note('commit'), detach: note('detach') }
    const hooks = { done, cancel: note('cancel'), persistence, ...hooksOf() }
    work.hold = { ...hooks, ...stored, settle }
    return hooks
  }
  return work
}
