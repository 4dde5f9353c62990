import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { JobRecord } from '../../adapters/producers/remote/record.js'
import { Server } from '../../adapters/producers/remote/server.js'
import { settingsFrom } from '../../adapters/producers/remote/settings.js'
import { eventually, processesIn, runHost, scratchDirectory } from '../support/processes.js'
import { cli, held, soon, startSite, tree, until } from './support/remote.js'

test('output streams back while the command runs, and its exit code follows', async () => {
  const site = await startSite()
  await site.worker()
  const host = site.host()
  const id = await host.running(held)
  site.touch('go')
  expect(await host.ended(id)).toMatchObject({
    status: 'completed',
    detail: 'exit code: 3',
    data: { exitCode: 3 },
    output: 'one\ntwo\n',
  })
})

test('a worker runs a program with its arguments as they are, and gives its stdout', async () => {
  const site = await startSite()
  await site.worker()
  const { remote } = site.host()
  const run = (file) =>
    remote.shellJob({ file, args: ['%s|', 'a b', '$HOME'], captureStdout: true }).run().done
  expect((await run('printf')).data).toEqual({ exitCode: 0, stdout: 'a b|$HOME|' })
  expect((await run('no-such-program')).detail).toMatch(/^could not start: .* was not found/)
})

test('output under the cap arrives whole, byte for byte', async () => {
  const site = await startSite()
  await site.worker()
  const { done, log } = site.host().remote.shellJob({ command: `seq 500000; printf '\\xff:\\0'` }).run()
  await done
  const lines = Array.from({ length: 500_000 }, (_, index) => `${index + 1}\n`).join('')
  expect(Buffer.from(`${lines}\xff:\0`, 'latin1').equals(log.bytes(0, log.size))).toBe(true)
  log.release()
})

test('output under the cap is whole after 21,000 small writes that no host saw', async () => {
  const site = await startSite()
  const state = scratchDirectory()
  const first = site.host({ state })
  const id = first.start('true')
  await first.close()
  // A real worker gathers its writes, and would take minutes to send this many.
  const worker = new Server(settingsFrom({ url: site.url }), 'worker')
  onTestFinished(() => worker.disconnect())
  const [entry] = await site.withQueue((queue) => queue.getWaiting())
  const record = new JobRecord(worker, entry.id)
  const report = (pieces, outcome?) => record.report('me', 2 ** 22, pieces, outcome)
  await record.claim('me')
  const text = '012345678\n'.repeat(2100)
  const pieces = Array.from(text, (character, offset) => [offset, Buffer.from(character)])
  // Half of each report repeats the last, as after a reconnect.
  for (let at = 0; at < pieces.length; at += 1000) await report(pieces.slice(at, at + 2000))
  await report([], { status: 'completed' })
  expect((await site.host({ state }).ended(id)).output).toBe(text)
})

test('past the cap, the host and the server keep the beginning and the end', async () => {
  const site = await startSite()
  await site.worker()
  const maxLogBytes = 1024 ** 2
  const command = `echo first; for i in $(seq 20); do yes | head -c 500000; sleep 0.02; done; echo last; ${until('go')}`
  const { done, log } = site.host().remote.shellJob({ command, maxLogBytes }).run()
  await eventually(() => log.size).toBe(10_000_011)

  const [key] = await site.keys('shell:output:*')
  const pieces = await site.call('ZRANGE', key, 0, -1)
  expect(pieces.join('').length).toBeLessThan(maxLogBytes + 70_000)
  expect(pieces[0]).toMatch(/^\d+:first\n/)
  expect(pieces.at(-1)).toMatch(/last\n$/)
  expect(log.size - log.droppedBytes).toBeLessThanOrEqual(maxLogBytes)
  expect([log.text(0, 100).text.slice(0, 6), log.text(log.size - 5).text]).toEqual(['first\n', 'last\n'])
  site.touch('go')
  await done
  log.release()
})

test("cwd and env are relative to the worker's, and a missing directory fails the job", async () => {
  const site = await startSite()
  mkdirSync(join(site.cwd, 'sub'))
  await site.workerProcess({ env: { A: 'a', B: 'b' } })
  const host = site.host()
  const { output } = await host.run('echo $PWD $A-$B-$C', { cwd: 'sub', env: { B: undefined, C: 'c' } })
  expect(output).toBe(`${site.cwd}/sub a--c\n`)
  expect(await host.run('true', { cwd: 'gone' })).toMatchObject({
    status: 'failed',
    detail: `could not start: invalid working directory ${site.cwd}/gone: it does not exist`,
  })
  expect(() => host.start('cat', { stdin: true })).toThrow('a command on a worker cannot have stdin')
  expect(() => host.start('cat', { tty: true })).toThrow('a command on a worker cannot have tty')
  expect(() => host.start('true', { timeoutMs: -1 })).toThrow('invalid timeoutMs')
  expect(() => host.start('true', { persist: true })).toThrow(/store/)
})

test('a killed job settles once its whole tree is gone', async () => {
  const site = await startSite()
  await site.worker()
  const host = site.host()
  const id = await host.running(tree)
  host.jobs.kill(id, host.owner, 'enough')
  expect(await host.ended(id)).toMatchObject({ status: 'killed', detail: 'enough' })
  expect(processesIn(site.cwd)).toEqual([])
})

test.for([0, 1])('a job killed with %i entries in the queue never starts', async (entries) => {
  const site = await startSite()
  const host = site.host()
  const id = host.start(held)
  if (entries) await site.queued(entries)
  host.jobs.kill(id, host.owner, 'enough')
  expect(await host.ended(id)).toMatchObject({ status: 'killed', detail: 'enough; no worker had started it' })
  await site.queued(0)
  await site.expectNoRuns()
})

test('a deadline stops a running job, and one that still waits', async () => {
  const site = await startSite()
  const host = site.host()
  expect(await host.run(held, { timeoutMs: 200 })).toMatchObject({
    status: 'killed',
    detail: 'timed out after 200 ms; no worker had started it',
  })
  await site.worker()
  expect(await host.run(tree, { timeoutMs: 2000 })).toMatchObject({
    status: 'killed',
    detail: 'timed out after 2000 ms',
  })
  expect([site.read('runs'), processesIn(site.cwd)]).toEqual(['run\n', []])
})

test('with no worker on its queue, a job fails with the remedy and never runs later', async () => {
  const site = await startSite()
  await site.worker({ queue: 'another' })
  expect(await site.host(soon).run(held)).toMatchObject({
    status: 'failed',
    detail: 'no worker was seen for 2000 ms; start one with: xstate-jobs worker --redis URL',
  })
  await site.expectNoRuns()
})

test('a job waits past the bound for a worker that is busy', async () => {
  const site = await startSite()
  await site.worker({ concurrency: 1 })
  const host = site.host(soon)
  const endings = await Promise.all([host.run('sleep 3'), host.run('true')])
  expect(endings.map(({ status }) => status)).toEqual(['completed', 'completed'])
})

test('close() stops the jobs that are still attached, and refuses new ones', async () => {
  const site = await startSite()
  await site.worker({ concurrency: 1 })
  const host = site.host()
  const ids = [await host.running(tree), host.start(tree)]
  await host.remote.close()
  expect(processesIn(site.cwd)).toEqual([])
  for (const id of ids) expect((await host.ended(id)).detail).toMatch(/^the connection was closed/)
  expect([site.read('runs'), await site.keys('shell:job:*')]).toEqual(['run\n', []])
  expect(() => host.start('true')).toThrow('the connection to the workers has been closed')
})

test.for(['up', 'down', 'frozen'])(
  'close() leaves no timer or socket when the server is %s',
  async (state) => {
    const site = await startSite()
    if (state === 'down') await site.kill()
    if (state === 'frozen') site.signal('SIGSTOP')
    const { ended } = runHost(`
    import { setTimeout as sleep } from 'node:timers/promises'
    import { connectRemote } from 'xstate-jobs/remote'
    const remote = connectRemote({ url: '${site.url}', lostAfterMs: 600_000 })
    const { done } = remote.shellJob({ command: 'true' }).run()
    await remote.close()
    await sleep(200)
    await sleep(200)
    const left = process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP/.test(kind))
    console.log((await done).status, left)`)
    expect(await ended).toMatchObject({ exitCode: 0, output: `${state === 'up' ? 'killed' : 'failed'} []\n` })
  },
)

test('run --redis prints what the workers ran, and exits with its code', async () => {
  const site = await startSite()
  await site.workerProcess({ flags: ['--queue', 'ci'] })
  const typed = ` valkey://127.0.0.1:${site.port}/ `
  expect(await cli(['run', '--redis', typed, '--queue', 'ci', 'pwd; exit 3']).ended).toEqual({
    exitCode: 3,
    output: `bash-1 started: pwd; exit 3\nbash-1 | ${site.cwd}\nbash-1 failed (exit code: 3)\nsummary: 1 failed\n  bash-1 failed (exit code: 3): pwd; exit 3\n`,
  })
})
