import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { hasProc, processesIn, runHost, scratchDirectory } from '../../../support/processes.js'
import { hostSource, sleeper } from './support.js'

/** `leave(n)` takes every descriptor but n, and `giveBack()` ends that. */
const scarcity = `
  const fs = (await import('node:fs')).default
  const held = []
  function leave(free) {
    try { for (;;) held.push(fs.openSync('/dev/null')) } catch {}
    while (free--) fs.closeSync(held.pop())
  }
  const giveBack = () => held.splice(0).forEach((fd) => fs.closeSync(fd))`

async function resultOf(cwd, body) {
  const { exitCode, output } = await runHost(hostSource(cwd, `${scarcity}\n${body}`), {
    before: 'ulimit -n 400',
  }).ended
  expect(exitCode, output).toBe(0)
  expect(output).toMatch(/^[[{]/)
  return JSON.parse(output)
}

describe.runIf(hasProc)('a host that is short of descriptors', () => {
  test.each([
    ['a first start', '{}', 'new ProcessHost()'],
    ['a first start with stdin', '{ stdin: true }', 'new ProcessHost()'],
    ['a later start', '{}', 'host'],
    ['a later start with stdin', '{ stdin: true }', 'host'],
    ['a persistent start', '{ persist: true }', 'host'],
  ])('fails %s with the cause at every count, until it runs, and leaks none', async (_, options, hostOf) => {
    const cwd = scratchDirectory()
    const body = `
      const { openSqliteStore } = await import('xstate-jobs/sqlite')
      const options = ${options}
      const store = options.persist ? openSqliteStore(${JSON.stringify(join(cwd, 'state'))}) : undefined
      const registry = createJobRegistry({ store })
      registry.attachController('test')
      const owner = registry.createOwner('chat')
      async function run(on) {
        const id = registry.start(shellJobOn(on, { command: 'true', owner, ...options }))
        const { status, detail } = await registry.wait(id, 9e4, owner)
        return status + ': ' + detail
      }
      const count = () => fs.readdirSync('/proc/self/fd').length
      await run(host)
      // A host keeps a few for life, so each is measured once it has run a job.
      const before = count()
      await run(${hostOf})
      const perHost = count() - before
      const endings = [], leaks = []
      for (let free = 0; !endings.at(-1)?.startsWith('completed'); free++) {
        const [on, before] = [${hostOf}, count()]
        leave(free)
        endings.push(await run(on))
        giveBack()
        if (!options.persist) await run(on)
        if (count() !== before + perHost) leaks.push([free, count() - before - perHost])
      }
      console.log(JSON.stringify({ endings, leaks }))
      await registry.dispose()`
    const { endings, leaks } = await resultOf(cwd, body)
    expect(endings.pop()).toBe('completed: exit code: 0')
    expect(endings).not.toEqual([])
    for (const ending of endings) expect(ending).toMatch(/^failed: .*could not start: .*EMFILE/)
    expect(leaks).toEqual([])
  })

  test('fails the job if the last ones are taken as it spawns, as by another thread', async () => {
    const body = `
      const { subscribe, unsubscribe } = await import('node:diagnostics_channel')
      const run = async () => (await jobs.wait(start('echo >>runs', { stdin: true }), 9e4)).detail
      const details = [await run()]
      for (const victim of [1, 2]) {
        let spawns = 0
        const take = () => ++spawns === victim && leave(0)
        subscribe('child_process', take)
        details.push(await run())
        unsubscribe('child_process', take)
        giveBack()
      }
      details.push(await run())
      console.log(JSON.stringify(details))`
    const cwd = scratchDirectory()
    const failed = expect.stringMatching(/^could not start: /)
    expect(await resultOf(cwd, body)).toEqual(['exit code: 0', failed, failed, 'exit code: 0'])
    expect(readFileSync(join(cwd, 'runs'), 'utf8')).toBe('\n\n')
  })

  test('still stops a process outside the group', async () => {
    const cwd = scratchDirectory()
    const body = `
      const id = start(${JSON.stringify(`setsid ${sleeper} & wait`)})
      await ready(id)
      leave(0)
      jobs.kill(id)
      console.log('ready', (await jobs.wait(id, 9e4)).status)
      setInterval(() => {}, 1000)`
    const host = runHost(hostSource(cwd, `${scarcity}\nconsole.log('up')\n${body}`), {
      before: 'ulimit -n 400',
    })
    await host.printed(/^ready killed/m)
    expect(processesIn(cwd)).toEqual([])
  })
})
