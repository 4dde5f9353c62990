// Machines over a real state folder, whose host a test can lose at any point.
import { cpSync } from 'node:fs'
import { onTestFinished } from 'vitest'
import { createActor } from 'xstate'
import { fromJob, fromJobs, fromOwner, fromRegistry } from 'xstate-jobs'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { createFakeJob } from 'xstate-jobs/testing'
import { stateFolder } from '../registry/store-support.js'
import { persist } from './support.js'

export const registry = ({ system }) => system.get('jobs')

/** Work that outlives its hosts. `runs` has the label of each start, and `held` the latest host's hold on each. */
export function lastingWork() {
  const [runs, held] = [[], {}]
  const attach = (label) => {
    const persistence = { ticket: { producer: 'lasting', label }, commit() {}, detach() {} }
    return { ...(held[label] = createFakeJob()).run(), persistence }
  }
  const job = (label) => ({
    kind: 'bash',
    label,
    persist: true,
    run: () => (runs.push(label), attach(label)),
  })
  return { name: 'lasting', reattach: ({ label }) => attach(label), job, runs, held }
}

/** Starts a machine that can invoke `step`, `steps` and `owner`. `first` is its snapshot from before the start. */
export function durable(build, { work = lastingWork(), folder = stateFolder(), snapshot, actors } = {}) {
  const machine = build(work).provide({
    actors: {
      jobs: fromRegistry({ store: () => openSqliteStore(folder, { producers: [work] }) }),
      step: fromJob(({ input }) => work.job(input), { registry }),
      steps: fromJobs(({ input }) => input.map(work.job), { registry, concurrency: 2 }),
      owner: fromOwner(registry),
      ...actors?.(work),
    },
  })
  const actor = createActor(machine, { snapshot })
  const first = persist(actor)
  onTestFinished(() => void actor.stop())
  actor.start()
  return {
    ...work,
    actor,
    first,
    folder,
    value: () => actor.getSnapshot().value,
    /** The next host, of the files as they are now and of the given snapshot. */
    crash: (saved = persist(actor)) => {
      const copy = stateFolder()
      cpSync(folder, copy, { recursive: true })
      actor.stop()
      return durable(build, { work, folder: copy, snapshot: saved, actors })
    },
  }
}
