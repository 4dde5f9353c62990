import { expect, test } from 'vitest'
import { eventually } from '../support/processes.js'
import { cli, durable, held, impatient, soon, startLink, startSite, tree } from './support/remote.js'

test('with the server down at the start, a job says so and never runs later', async () => {
  const site = await startSite()
  await site.kill()
  const host = site.host(soon)
  const address = `127.0.0.1:${site.port}`
  expect(await host.run(held)).toMatchObject({
    status: 'failed',
    detail: `could not be queued: the server at ${address} was out of reach for 2000 ms (connect ECONNREFUSED ${address})`,
  })
  await site.start()
  await site.worker({ concurrency: 1 })
  expect(await host.run('ls')).toMatchObject({ status: 'completed', output: '' })
})

test('with the server down at the start, run and worker say so and exit 1', async () => {
  const site = await startSite()
  await site.kill()
  const url = `localhost:${site.port}`
  const programs = [
    cli(['run', '--redis', url, '--lost-after-ms', '1000', 'true']),
    cli(['worker', '--redis', url]),
  ]
  for (const { ended } of programs) {
    expect(await ended).toEqual({
      exitCode: 1,
      output: expect.stringMatching(/out of reach for .*\(connect E/),
    })
  }
})

test('a job survives a short loss of the server, with the output of that time', async () => {
  const site = await startSite()
  const link = await startLink(site)
  const worker = await site.worker({ url: link.url })
  const host = site.host({ url: link.url })
  const id = await host.running(held)
  link.cut()
  site.touch('go')
  await site.noProcesses()
  await eventually(() => worker.warnings).toEqual([expect.stringMatching(/^lost the server/)])
  link.mend()
  expect(await host.ended(id)).toMatchObject({ detail: 'exit code: 3', output: 'one\ntwo\n' })
  await eventually(() => worker.warnings[1]).toMatch(/^reached the server/)
})

test.for(['down', 'frozen'])(
  'with the server %s for long, jobs are lost, stopped and not started',
  async (state) => {
    const site = await startSite(durable)
    await site.worker({ concurrency: 1 })
    const host = site.host(impatient)
    const ids = [await host.running(tree), host.start(tree)]
    await site.queued(1)
    await (state === 'down' ? site.kill() : site.signal('SIGSTOP'))
    for (const id of ids) {
      expect(await host.ended(id)).toMatchObject({
        status: 'failed',
        detail: expect.stringContaining('out of reach'),
      })
    }
    await site.noProcesses()
    await (state === 'down' ? site.start() : site.signal('SIGCONT'))
    expect((await site.host().run('cat runs')).output).toBe('run\n')
  },
)

test('a restart without persistence loses a job and stops it, and the next job runs', async () => {
  const site = await startSite()
  await site.worker()
  const host = site.host()
  const id = await host.running(tree)
  await site.kill().then(site.start)
  expect(await host.ended(id)).toMatchObject({
    status: 'failed',
    detail: 'lost: the server no longer has its record',
  })
  await site.noProcesses()
  expect((await host.run('cat runs')).output).toBe('run\n')
})

test('a restart from a snapshot in which jobs still waited runs none of them again', async () => {
  const site = await startSite()
  const host = site.host()
  const [finished, running] = [host.start('echo finished >> runs'), host.start(tree)]
  await site.queued(2)
  await site.call('SAVE')
  await site.worker({ concurrency: 1 })
  expect((await host.ended(finished)).status).toBe('completed')
  await eventually(() => site.read('runs')).toBe('finished\nrun\n')
  await site.kill().then(site.start)
  expect((await host.ended(running)).detail).toMatch(/^lost: the server restarted while it was queued/)
  await site.noProcesses()
  expect((await host.run('cat runs')).output).toBe('finished\nrun\n')
})

test('over a restart with an append-only file, a running job goes on and a waiting one is lost', async () => {
  const site = await startSite(durable)
  await site.worker({ concurrency: 1 })
  const host = site.host()
  const [running, waiting] = [await host.running(held), host.start(held)]
  await site.queued(1)
  await site.kill().then(site.start)
  site.touch('go')
  expect(await host.ended(running)).toMatchObject({ detail: 'exit code: 3', output: 'one\ntwo\n' })
  expect((await host.ended(waiting)).detail).toMatch(/^lost: the server restarted while it was queued/)
  expect((await host.run('cat runs')).output).toBe('run\n')
})

test('a database that the server lacks is refused, and nothing goes to another', async () => {
  const site = await startSite()
  const url = `${site.url}/99`
  const refusal = `the server at 127.0.0.1:${site.port} refused: ERR DB index is out of range`
  expect((await site.host({ url }).run('true')).detail).toBe(`could not be queued: ${refusal}`)
  await expect(site.worker({ url })).rejects.toThrow(refusal)
  expect(await site.keys('*')).toEqual([])
})
