import { expect, test } from 'vitest'
import { person } from '../adapters/hosts/cli/person.js'
import { eventually, processesIn } from '../support/processes.js'
import { durable, held, impatient, soon, startSite, tree } from './support/remote.js'

test("a dead worker's job is lost, its processes die, and it is never retried", async () => {
  const site = await startSite()
  const worker = await site.workerProcess()
  const host = site.host(soon)
  const id = await host.running(tree)
  await site.worker()
  worker.child.kill('SIGKILL')
  expect(await host.ended(id)).toMatchObject({
    status: 'failed',
    detail: 'lost: its worker was not heard from for 2000 ms',
    output: 'one\n',
  })
  await site.noProcesses()
  // BullMQ offers the entry to the other worker once its lock has run out.
  await expect.poll(() => site.entries(), { timeout: 60_000 }).toBe(0)
  expect(site.read('runs')).toBe('run\n')
})

test('a job that the queue offers again while it runs is not run again', async () => {
  const site = await startSite()
  await site.worker()
  const host = site.host()
  const id = await host.running(held)
  await site.call('LMOVE', 'xstate-jobs:{default}:active', 'xstate-jobs:{default}:wait', 'LEFT', 'LEFT')
  expect((await host.run('true')).status).toBe('completed')
  await site.queued(0)
  site.touch('go')
  expect([(await host.ended(id)).output, site.read('runs')]).toEqual(['one\ntwo\n', 'run\n'])
})

test('a job that a worker failed to claim is offered again', async () => {
  const site = await startSite()
  await site.call('ACL', 'SETUSER', 'worker', 'on', '>sesame', '~*', '&*', '+@all')
  const { warnings } = await site.worker({ url: `redis://worker:sesame@127.0.0.1:${site.port}` })
  await site.call('ACL', 'SETUSER', 'worker', '-time')
  const host = site.host()
  const id = host.start('echo run >> runs')
  await eventually(() => warnings.join()).toContain('a job was given up')
  await site.call('ACL', 'SETUSER', 'worker', '+time')
  expect([(await host.ended(id)).status, site.read('runs')]).toEqual(['completed', 'run\n'])
})

test('a worker that wakes after its job was reported lost stops it', async () => {
  const site = await startSite()
  const worker = await site.workerProcess()
  const host = site.host(impatient)
  const id = await host.running(tree)
  worker.child.kill('SIGSTOP')
  expect((await host.ended(id)).detail).toMatch(/^lost: its worker .* 3000 ms; work may be orphaned$/)
  worker.child.kill('SIGCONT')
  await site.noProcesses()
})

test('on SIGTERM a worker finishes its jobs, takes no more and exits 0', async () => {
  const site = await startSite()
  const worker = await site.workerProcess()
  const host = site.host()
  const id = await host.running(held)
  worker.child.kill('SIGTERM')
  await worker.printed('draining')
  await eventually(() => site.call('INFO', 'clients')).toContain('blocked_clients:0')
  host.start(held)
  await site.queued(1)
  site.touch('go')
  expect((await host.ended(id)).detail).toBe('exit code: 3')
  expect([(await worker.ended).exitCode, site.read('runs')]).toEqual([0, 'run\n'])
})

test.for(['up', 'down', 'frozen'])('a second signal stops its jobs, with the server %s', async (state) => {
  const site = await startSite()
  const worker = await site.workerProcess()
  const host = site.host()
  const id = await host.running(tree)
  if (state === 'down') await site.kill()
  if (state === 'frozen') site.signal('SIGSTOP')
  worker.child.kill('SIGTERM')
  await worker.printed('draining')
  worker.child.kill('SIGTERM')
  expect([(await worker.ended).exitCode, processesIn(site.cwd)]).toEqual([0, []])
  if (state === 'up')
    expect(await host.ended(id)).toMatchObject({ status: 'failed', detail: 'its worker was stopped' })
  await host.remote.close()
})

test('with the server down, a draining worker gives up on its job at the bound and exits 0', async () => {
  const site = await startSite()
  const worker = await site.workerProcess()
  // Longer than BullMQ's own watchdog, which reconnects.
  await site.host({ lostAfterMs: 7000 }).running(tree)
  await site.kill()
  await worker.printed('lost the server')
  worker.child.kill('SIGTERM')
  expect(await worker.ended).toEqual({ exitCode: 0, output: expect.stringContaining('a job was given up') })
  expect(processesIn(site.cwd)).toEqual([])
})

test('a worker exits on SIGTERM after a long time without its server', async () => {
  const site = await startSite()
  const worker = await site.workerProcess()
  await site.host({ lostAfterMs: 7000 }).running(tree)
  await site.kill()
  await worker.printed('a job was given up')
  worker.child.kill('SIGTERM')
  expect((await worker.ended).exitCode).toBe(0)
})

test('of 1,000 jobs, with a worker killed and the server restarted, none runs twice and each settles once', async () => {
  const site = await startSite(durable)
  const [doomed] = await Promise.all([site.workerProcess(), site.workerProcess()])
  // Long enough for a busy machine to restart the server.
  const host = site.host({ lostAfterMs: 25_000 })
  const settled = []
  host.jobs.onJobDone(({ id }) => void settled.push(id))
  const endings = []
  let next = 0
  const lane = async () => {
    for (let index; (index = next++) < 1000;) {
      if (index === 250) doomed.child.kill('SIGKILL')
      if (index === 500) await site.kill().then(site.start)
      endings[index] = await host.run(`echo ${index} >> runs; sleep 0.05; echo ${index}`)
    }
  }
  await Promise.all(Array.from({ length: 50 }, lane))

  const runs = site.read('runs').trim().split('\n').map(Number)
  expect(new Set(runs).size).toBe(runs.length)
  expect(new Set(settled)).toEqual(new Set(endings.map(({ id }) => id)))
  expect([settled.length, new Set(settled).size]).toEqual([1000, 1000])
  const lost = endings.filter(({ status }) => status !== 'completed')
  for (const { status, detail } of lost) expect(`${status} ${detail}`).toMatch(/^failed lost: /)
  // At most the dead worker's ten, and one for each lane at the restart.
  expect(lost.length).toBeGreaterThan(0)
  expect(lost.length).toBeLessThanOrEqual(60)
  for (const [index, { status, output }] of endings.entries()) {
    if (status === 'completed') expect([output, runs.includes(index)]).toEqual([`${index}\n`, true])
  }
  expect(host.warnings).toEqual([])
  await site.noProcesses()
}, 600_000)

test("a person on the worker's machine sees its job and stops it, and the host learns who did", async () => {
  const site = await startSite()
  const [here, there] = [person(), person()]
  void there.run('worker', '--redis', site.url)
  const host = here.run('run', '--redis', site.url, 'echo working; sleep 600')
  await eventually(there.ps).toMatchObject([{ label: 'echo working; sleep 600', lastLine: 'working' }])
  expect((await there.run('kill', 'bash-1')).exitCode).toBe(0)
  expect((await host).stdout).toContain('bash-1 killed (stopped by a person)')
})
