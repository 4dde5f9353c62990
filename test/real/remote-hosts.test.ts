import { expect, test } from 'vitest'
import { serve } from '../adapters/hosts/mcp/support.js'
import { eventually, runHost, scratchDirectory } from '../support/processes.js'
import { cli, held, soon, startLink, startSite, tree } from './support/remote.js'

const holdOf = async (site) => site.call('HGET', (await site.keys('shell:job:*'))[0] ?? 'none', 'hold')

/** A host in a process of its own, which has started the command and stays. */
function hostProcess(site, state, command) {
  return runHost(`
    import { createJobRegistry } from 'xstate-jobs'
    import { connectRemote } from 'xstate-jobs/remote'
    import { openSqliteStore } from 'xstate-jobs/sqlite'
    const remote = connectRemote({ url: '${site.url}', lostAfterMs: 4000 })
    const jobs = createJobRegistry({ store: openSqliteStore('${state}', { producers: [remote] }) })
    jobs.attachController('test')
    const owner = jobs.createOwner('owner')
    const id = jobs.start(remote.shellJob({ command: ${JSON.stringify(command)}, owner }))
    console.log((await jobs.watch(id, 60_000, owner, { pattern: 'one' })).result)`)
}

test('after a shutdown the next host re-attaches, and reads on from where the last one stopped', async () => {
  const site = await startSite()
  await site.worker()
  const state = scratchDirectory()
  const first = site.host({ state })
  const id = await first.running(held)
  expect(first.jobs.read(id, first.owner).text).toBe('one\n')
  await first.close()

  const next = site.host({ state })
  site.touch('go')
  expect(await next.ended(id)).toMatchObject({ detail: 'exit code: 3', output: 'one\ntwo\n' })
  expect([next.jobs.read(id, next.owner).text, site.read('runs')]).toEqual(['two\n', 'run\n'])
})

test('after SIGKILL the job outlasts the bound, and the next host gets its ending and each line once', async () => {
  const site = await startSite()
  await site.worker()
  const state = scratchDirectory()
  const first = hostProcess(
    site,
    state,
    `echo run >> runs; echo one; sleep 6; echo two; echo > ended; exit 3`,
  )
  await first.printed('matched')
  first.child.kill('SIGKILL')
  await eventually(() => site.read('ended')).toBe('\n')
  expect(await site.host({ state }).ended('bash-1')).toMatchObject({
    detail: 'exit code: 3',
    output: 'one\ntwo\n',
  })
  expect(site.read('runs')).toBe('run\n')
})

test('a host that has re-attached can kill the tree', async () => {
  const site = await startSite()
  await site.worker()
  const state = scratchDirectory()
  const first = site.host({ state })
  const id = await first.running(tree)
  await first.close()
  const next = site.host({ state })
  next.jobs.kill(id, next.owner)
  expect((await next.ended(id)).status).toBe('killed')
  await site.noProcesses()
})

test('the deadline holds while there is no host', async () => {
  const site = await startSite()
  await site.worker()
  const state = scratchDirectory()
  const first = site.host({ state })
  const id = await first.running(tree, { timeoutMs: 3000 })
  await first.close()
  await site.noProcesses()
  expect(await site.host({ state }).ended(id)).toMatchObject({
    status: 'killed',
    detail: 'timed out after 3000 ms',
  })
})

test('a shutdown in the same tick as the start leaves the job to run, unless persist is false', async () => {
  const site = await startSite()
  const state = scratchDirectory()
  const first = site.host({ state })
  const id = first.start(held)
  await first.close()
  const second = site.host({ state })
  const ordinary = second.start(held, { persist: false })
  await second.close()

  await site.worker()
  await eventually(() => site.read('runs')).toBe('run\n')
  site.touch('go')
  const last = site.host({ state })
  expect(await last.ended(id)).toMatchObject({ detail: 'exit code: 3', output: 'one\ntwo\n' })
  expect([(await last.ended(ordinary)).status, site.read('runs')]).toEqual(['killed', 'run\n'])
})

test('a job whose host died before it was in the queue is lost, and does not wait for ever', async () => {
  const site = await startSite()
  const state = scratchDirectory()
  const first = hostProcess(site, state, held)
  await eventually(() => holdOf(site)).toBe('stored')
  first.child.kill('SIGKILL')
  await first.ended
  // Takes the server back to the moment between the record and the entry.
  await site.call('HDEL', (await site.keys('shell:job:*'))[0], 'hold')
  await site.withQueue((queue) => queue.drain())
  await site.worker()
  expect(await site.host({ state }).ended('bash-1')).toMatchObject({
    detail: expect.stringMatching(/^(lost in a restart|its host has gone); no worker had started it$/),
  })
})

test('a command that mcp --state --redis moved to the background outlives the server', async () => {
  const site = await startSite()
  await site.worker()
  const flags = ['--redis', site.url, '--state', scratchDirectory(), '--foreground-ms', '500']
  const first = await serve({ flags })
  let seen = await first.text('bash', { command: held })
  expect(seen).toContain('bash-1')
  await eventually(async () => (seen += `\n${await first.text('job_output', { job_id: 'bash-1' })}`)).toMatch(
    /^one$/m,
  )
  await eventually(() => holdOf(site)).toBe('stored')
  first.child.kill('SIGKILL')
  await first.exited

  const next = await serve({ flags })
  site.touch('go')
  await next.text('job_wait', { job_ids: ['bash-1'] })
  seen += `\n${await next.text('job_output', { job_id: 'bash-1' })}`
  expect(seen.match(/^(one|two)$/gm)).toEqual(['one', 'two'])
  expect(seen).toContain('[status: completed, exit code: 3]')
  expect(site.read('runs')).toBe('run\n')
  next.child.stdin.end()
  expect(await next.exited).toEqual({ exitCode: 0, signal: null })
})

test('without a store, workers stop the jobs of a host that has gone, and start none of them', async () => {
  const site = await startSite()
  await site.worker({ concurrency: 1 })
  const host = cli(['run', '--redis', site.url, '--lost-after-ms', '2000', tree, 'sleep 0; ' + tree])
  await host.printed('| one')
  await site.queued(1)
  host.child.kill('SIGKILL')
  await site.noProcesses()
  await site.queued(0)
  await site.noProcesses()
  expect((await site.host().run('cat runs')).output).toBe('run\n')
})

test.for(['without', 'with'])('a job that a host %s a store gave up on never runs later', async (kind) => {
  const site = await startSite()
  const worker = await site.worker({ concurrency: 1 })
  const other = site.host()
  const blocker = await other.running('echo one; sleep 300')
  const link = await startLink(site)
  const host = site.host({ ...soon, url: link.url, state: kind === 'with' ? scratchDirectory() : undefined })
  const id = host.start(held)
  await site.queued(1)
  if (kind === 'with') {
    const holds = async () =>
      Promise.all((await site.keys('shell:job:*')).map((key) => site.call('HGET', key, 'hold')))
    await eventually(holds).toContain('stored')
  }
  link.cut()
  expect(await host.ended(id)).toMatchObject({
    status: 'failed',
    detail: expect.stringContaining('out of reach'),
  })

  other.jobs.kill(blocker, other.owner)
  expect((await other.run('true')).status).toBe('completed')
  await worker.drain()
  expect(site.read('runs')).toBe('')
})

test('a stored job that was given up on is stopped once its host reaches the server again', async () => {
  const site = await startSite()
  await site.worker()
  const link = await startLink(site)
  const host = site.host({ ...soon, url: link.url, state: scratchDirectory() })
  const id = await host.running(tree)
  link.cut()
  expect((await host.ended(id)).detail).toMatch(/^lost: .* out of reach .*; work may be orphaned$/)
  link.mend()
  await site.noProcesses()
})
