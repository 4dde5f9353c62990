import { expect, onTestFinished, test } from 'vitest'
import { createActor, waitFor } from 'xstate'
import { fromJob } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { isOpenedFor, unknownListener } from '../../../../adapters/process/port.js'
import { persistentShell } from '../../../../adapters/producers/shell/persistent.js'
import { canSandbox, eventually, librarySeesProc, quote } from '../../../support/processes.js'
import { setUpState } from './persistent-support.js'
import { freePort } from '../../../support/free-port.js'
import { listen, serverSource, startForwarder } from './ports-support.js'
import { setUpShell, sleeper } from './support.js'

const serve = (port, title?) => `${quote(process.execPath)} -e ${quote(serverSource(port, title))}`

/** Starts a command. `ofHeir` gives the hooks of what it leaves running. */
function startWithHooks(options) {
  const { jobs, owner } = setUpState().open()
  const job = shellJob({ owner, graceMs: 200, ...options })
  const seen = {}
  const spying = (work, name) => ({ ...work, run: (stored) => (seen[name] = work.run(stored)) })
  jobs.start({
    ...job,
    run(stored) {
      const hooks = spying(job, 'hooks').run(stored)
      seen.folder = stored.folder
      return {
        ...hooks,
        onSuccession: (start) => hooks.onSuccession?.((next) => start(spying(next, 'ofHeir'))),
      }
    },
  })
  return seen
}

test('fromJob is ready once its command has opened the port', async () => {
  const port = await freePort()
  const actor = createActor(fromJob(() => shellJob({ command: serve(port) }), { ready: { port } })).start()
  onTestFinished(() => void actor.stop())
  expect((await waitFor(actor, ({ context }) => context.ready)).context.job.status).toBe('running')
})

for (const persist of [false, true]) {
  test(`a port is its holder's, and neither another job's nor a stranger's (persist: ${persist})`, async () => {
    const [port, strangers] = [await freePort(), await freePort()]
    const idle = startWithHooks({ command: sleeper, persist }).hooks
    expect([await idle.hasPort(port), await idle.hasPort(strangers)]).toEqual([false, false])
    const { hooks } = startWithHooks({ command: serve(port), persist })
    await listen(strangers)
    await eventually(() => hooks.hasPort(port)).toBe(true)
    expect(await Promise.all([idle.hasPort(port), idle.hasPort(strangers)])).toEqual([false, false])
  })

  test(`what a command left running has its port (persist: ${persist})`, async () => {
    const port = await freePort()
    const seen = startWithHooks({ command: `${serve(port)} &`, adoptLeftovers: true, persist })
    await eventually(() => seen.ofHeir?.hasPort(port)).toBe(true)
  })

  test.runIf(canSandbox)(`a sandbox's port counts if it can be reached (persist: ${persist})`, async () => {
    const [open, shut] = [await freePort(), await freePort()]
    const start = (port, network) =>
      startWithHooks({
        command: serve(port),
        sandbox: { mode: 'read-only', network },
        persist,
      }).hooks
    const [reachable, isolated] = [start(open, true), start(shut, false)]
    await eventually(() => reachable.hasPort(open)).toBe(true)
    await eventually(() => isolated.hasPort(shut).catch(String)).toMatch(/has the network off/)
  })
}

test("a forwarder's port counts only if it is newer than the job, also for a later host", async () => {
  const [older, newer] = [await freePort(), await freePort()]
  await startForwarder(older)
  const { hooks, folder } = startWithHooks({ command: sleeper, persist: true })
  expect([await hooks.hasPort(older), await hooks.hasPort(newer)]).toEqual([false, false])
  await startForwarder(newer)
  const later = persistentShell.reattach(hooks.persistence.ticket, { folder })
  onTestFinished(() => later.persistence.detach())
  expect([await later.hasPort(older), await later.hasPort(newer)]).toEqual([false, true])
})

test.runIf(librarySeesProc)("a forwarder that is another job's process does not count", async () => {
  const port = await freePort()
  const { hooks } = startWithHooks({ command: sleeper })
  await hooks.hasPort(port)
  await setUpShell().startReady(serve(port, 'docker-proxy'))
  expect(await hooks.hasPort(port)).toBe(false)
})

test('where no holder can be seen, a port counts only if it was closed at first', () => {
  const counts = (earlier) =>
    isOpenedFor({ hasProcess: () => false, earlierSockets: new Set(earlier) }, unknownListener, 80)
  expect([counts([]), counts([unknownListener.socket])]).toEqual([true, false])
})
