import { useActorRef, useSelector } from '@xstate/react'
import { act, useSyncExternalStore } from 'react'
import { expect, test, vi } from 'vitest'
import { createMachine } from 'xstate'
import { fromJob, fromOwner, fromRegistry, ownerOf, registryOf } from 'xstate-jobs'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, setUp } from '../../support/core.js'
import { mount } from '../../support/react.js'
import { host, outliving, stateFolder } from '../registry/store-support.js'
import { throwing } from '../registry/support.js'
import './support.js'

const registry = ({ system }) => system.get('jobs')

function app(job, options = {}) {
  return createMachine({
    invoke: [
      { id: 'jobs', systemId: 'jobs', src: fromRegistry(options) },
      { id: 'owner', src: fromOwner(registry) },
      { id: 'job', src: fromJob(() => job, { registry }) },
    ],
    on: { crash: { actions: throwing(new Error('boom')) } },
  })
}

/** Mounts a component that runs the machine and draws its job. */
async function mounted(machine) {
  let actor
  const page = await mount(() => {
    actor = useActorRef(machine)
    const ref = useSelector(actor, ({ children }) => children.job)
    return useSelector(ref, (state) => `${state?.context.job?.status} ${state?.context.tail}`)
  })
  return { ...page, actor }
}

test('under StrictMode a job starts once, is drawn as it goes, and is cancelled at the real unmount', async () => {
  const [fake, later] = [createFakeJob({ ignoresCancel: true }), createFakeJob()]
  const { node, actor, unmount } = await mounted(app(fake))
  await act(async () => fake.write('compiling'))
  expect([node.textContent, fake.cancels]).toEqual(['running compiling', []])

  const { jobs, owner } = actor.getSnapshot().children
  owner.send({ type: 'job.start', job: later })
  expect(registryOf(jobs).list(ownerOf(owner))).toMatchObject([{ id: 'bash-2', status: 'running' }])
  await unmount()
  await fake.settle()
  expect([fake.cancels.length, later.cancels.length, registryOf(jobs).owners()]).toEqual([1, 1, []])
})

test('a crash after the second mount still cancels the job', async () => {
  const fake = createFakeJob()
  const machine = app(fake)
  let actor
  await mount(() => void (actor = useActorRef(machine)))
  actor.subscribe({ error() {} })
  actor.send({ type: 'crash' })
  await Promise.resolve()
  expect(fake.cancels).toHaveLength(1)
})

test('the store is opened once, an unmount is a shutdown, and showing it again finds the job', async () => {
  const [folder, work] = [stateFolder(), outliving()]
  const store = vi.fn(() => openSqliteStore(folder, { producers: [work] }))
  const { node, show, unmount } = await mounted(app(work.job, { store }))
  expect([store.mock.calls.length, work.calls]).toEqual([1, ['run', 'commit']])
  await show('hidden')
  await flush()
  await show('visible')
  await act(async () => work.hold.log.write('again'))
  expect(node.textContent).toBe('running again')
  await unmount()
  await flush()
  expect(work.calls).toEqual(['run', 'commit', 'detach', 'reattach 7', 'detach'])
  expect(host(folder, { producers: [work] }).store.ownerIds()).toHaveLength(1)
})

test.each([
  ['useSyncExternalStore', (view) => useSyncExternalStore(view.subscribe, view.getSnapshot)],
  ['useSelector', (view) => useSelector(view, (list) => list)],
])('a view is drawn by %s', async (_, useList) => {
  const { jobs, owner } = setUp()
  const [view, fake] = [jobs.view(owner), createFakeJob({ owner })]
  const { node, unmount } = await mount(() =>
    useList(view)
      .map(({ id, status }) => `${id} ${status}`)
      .join(),
  )
  await act(async () => jobs.start(fake))
  expect(node.textContent).toBe('bash-1 running')
  await act(() => fake.exit(0))
  expect(node.textContent).toBe('bash-1 completed')
  await unmount()
})
