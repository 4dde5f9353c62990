import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { eventually } from '../support/processes.js'
import { cli, held, soon, startLink, startSite, tree } from './support/remote.js'

const pauseMs = 2500
const run = (site, ...words) => cli(['run', '--redis', site.url, '--lost-after-ms', '2000', ...words])
const ending = 'bash-1 | two\nbash-1 failed (exit code: 3)\n'

test('a host that was stopped gets the real ending of a job that ran on, and its waiting job starts then', async () => {
  const site = await startSite()
  await site.worker({ concurrency: 1 })
  const host = run(site, held, 'echo later >> runs')
  await host.printed('| one')
  await site.queued(1)
  host.child.kill('SIGSTOP')
  await sleep(pauseMs)
  site.touch('go')
  // The worker has been offered the second job, and has put it off.
  await eventually(() => site.entries('delayed')).toBe(1)
  expect(site.read('runs')).toBe('run\n')
  host.child.kill('SIGCONT')
  const { exitCode, output } = await host.ended
  expect([exitCode, site.read('runs')]).toEqual([3, 'run\nlater\n'])
  for (const line of ending.split('\n')) expect(output).toContain(line)
})

test('a job that ended in time while its host was stopped has not timed out', async () => {
  const site = await startSite()
  await site.worker()
  const host = run(site, '--timeout-ms', '5000', held)
  await host.printed('| one')
  host.child.kill('SIGSTOP')
  site.touch('go')
  await site.silence('host', 5000)
  host.child.kill('SIGCONT')
  expect(await host.ended).toEqual({ exitCode: 3, output: expect.stringContaining(ending) })
})

test('a host that stays stopped past maxPauseMs has its job stopped, and is told why', async () => {
  const site = await startSite()
  await site.worker()
  const host = run(site, '--max-pause-ms', '3s', tree)
  await host.printed('| one')
  host.child.kill('SIGSTOP')
  await site.noProcesses()
  host.child.kill('SIGCONT')
  expect((await host.ended).output).toContain('killed (its host has gone)')
})

test('a worker that was stopped reports the real ending, and serves the job that waited for it', async () => {
  const site = await startSite()
  const worker = await site.workerProcess()
  const host = site.host(soon)
  const id = await host.running(held)
  worker.child.kill('SIGSTOP')
  site.touch('go')
  const waiting = host.start('true')
  await sleep(pauseMs)
  worker.child.kill('SIGCONT')
  expect(await host.ended(id)).toMatchObject({ detail: 'exit code: 3', output: 'one\ntwo\n' })
  expect((await host.ended(waiting)).status).toBe('completed')
})

test('a server that was stopped loses neither a running job nor a waiting one', async () => {
  const site = await startSite()
  await site.worker({ concurrency: 1 })
  const host = site.host(soon)
  const ids = [await host.running(held), host.start(held)]
  await site.queued(1)
  site.signal('SIGSTOP')
  await sleep(pauseMs + 1000)
  site.touch('go')
  site.signal('SIGCONT')
  for (const id of ids)
    expect(await host.ended(id)).toMatchObject({ detail: 'exit code: 3', output: 'one\ntwo\n' })
  expect(site.read('runs')).toBe('run\nrun\n')
})

test('when all three sleep together, even past maxPauseMs, the job goes on', async () => {
  const site = await startSite()
  const worker = await site.workerProcess()
  const host = run(site, '--max-pause-ms', '3s', held)
  await host.printed('| one')
  const signal = (name) => [site.signal(name), worker.child.kill(name), host.child.kill(name)]
  signal('SIGSTOP')
  await sleep(3500)
  signal('SIGCONT')
  site.touch('go')
  expect(await host.ended).toEqual({ exitCode: 3, output: expect.stringContaining(ending) })
})

test('a host whose connection died unannounced makes another, and gets the ending', async () => {
  const site = await startSite()
  await site.worker()
  const link = await startLink(site)
  const host = site.host({ ...soon, url: link.url })
  const id = await host.running(held)
  link.deaden()
  site.touch('go')
  expect(await host.ended(id)).toMatchObject({ detail: 'exit code: 3', output: 'one\ntwo\n' })
})
