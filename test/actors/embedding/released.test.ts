import { chmodSync, cpSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { eventually } from '../../support/processes.js'
import { stateFolder } from '../registry/store-support.js'
import { lastingWork } from './durable.js'
import { releasedMachine } from './released/machine.mjs'
import { run } from './support.js'

const fixture = (name) => new URL(`released/${name}`, import.meta.url)

function restore(name, work, store?) {
  const heard = []
  const machine = releasedMachine({ store, job: work.job, hear: ({ event }) => heard.push(event) })
  return { heard, actor: run(machine, { snapshot: JSON.parse(readFileSync(fixture(name), 'utf8')) }) }
}

test('a snapshot and a state folder of 0.2.0 go on with their jobs, and the machine starts the next', async () => {
  const [work, folder] = [lastingWork(), stateFolder()]
  cpSync(fixture('state'), folder, { recursive: true })
  chmodSync(folder, 0o700)
  const { heard } = restore('with-store.json', work, () => openSqliteStore(folder, { producers: [work] }))
  await work.held.watcher.exit(0)
  work.held.build.write('step 2\n')
  await work.held.build.exit(0)
  await eventually(() => heard).toMatchObject([
    { type: 'job.done', tag: 'watcher', snapshot: { status: 'completed' } },
    { type: 'job.matched', line: 'step 2' },
    { output: { output: 'step 1\nstep 2\n' } },
  ])
  expect(work.runs).toEqual(['deploy'])
})

test('a snapshot of 0.2.0 without a store tells of its jobs as lost, and runs none again', () => {
  const work = lastingWork()
  const { actor, heard } = restore('without-store.json', work)
  const snapshot = { status: 'failed', detail: expect.stringContaining('lost') }
  expect(heard).toMatchObject([{ tag: 'watcher', snapshot }, { error: { snapshot } }])
  expect([actor.getSnapshot().value, work.runs]).toEqual(['failed', []])
})
