import { readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { collect } from '../../../actors/output/support.js'
import { host, stateFolder } from '../../../actors/registry/store-support.js'
import { setUp } from '../../../support/core.js'
import { awaitFile, eventually, hasProc, patienceMs, scratchDirectory } from '../../../support/processes.js'
import { setUpState } from '../../producers/shell/persistent-support.js'

const numbers = Array.from({ length: 100_000 }, (_, n) => `${n + 1}\n`).join('')

async function finished({ jobs, owner }, options = {}) {
  const id = jobs.start(shellJob({ command: 'seq 100000', owner, ...options }))
  await jobs.wait(id, patienceMs, owner)
  return id
}

test("a stored command's output is written to the state folder alone, by its host and by its keeper", async () => {
  const { afterHost } = setUpState()
  const temporary = scratchDirectory()
  const body = `
    const { readdirSync } = await import('node:fs')
    for (const persist of [false, true]) {
      const id = await ready(start('seq 100000; echo ready; sleep 300', { persist }))
      console.log(jobs.peek(id, owner).text.length)
    }
    console.log(readdirSync(process.env.TMPDIR, { recursive: true }).filter((name) => name.endsWith('.log')))
    await owner.dispose()
    await jobs.dispose()`
  const length = numbers.length + 'ready\n'.length
  expect(await afterHost(body, { env: { TMPDIR: temporary } })).toBe(`${length}\n${length}\n[]\n`)
})

test('a stored log that has wrapped round reads the same as one that is not stored', async () => {
  const [stored, plain] = [host(), setUp()]
  const read = async (world) =>
    world.jobs.peek(await finished(world, { maxLogBytes: 200_000 }), world.owner).text
  expect((await read(stored)) === (await read(plain))).toBe(true)
})

test("a finished command's log says so when another host has made it give way, or its folder has gone", async () => {
  const first = host()
  const [cut, deleted] = [await finished(first), await finished(first)]
  await finished(host(first.folder, { maxTotalLogBytes: 1_500_000 }))
  const textOf = (id) => first.jobs.peek(id, first.owner).text
  expect(textOf(cut)).toMatch(/^1\n[^]*\n100000\n\[bytes .* are gone: removed to make room for newer output/)
  expect(textOf(deleted) === numbers).toBe(true)
  rmSync(first.folder, { recursive: true })
  expect(textOf(deleted)).toMatch(/^1\n[^]*\n100000\n\[bytes .* are gone: the state folder .* was deleted/)
})

test('a follower gets all of a log whose record is removed under it', async () => {
  const world = host()
  const following = world.jobs.follow(await finished(world), world.owner)[Symbol.asyncIterator]()
  const first = await collect([(await following.next()).value])
  await world.owner.dispose()
  expect(readdirSync(join(world.folder, 'jobs'))).toEqual([])
  expect(first + (await collect({ [Symbol.asyncIterator]: () => following })) === numbers).toBe(true)
})

test.runIf(hasProc).each([
  ['short', 'state'],
  ['too long for a socket', 'x'.repeat(150)],
])('a host sets no timer for an idle persistent job in a folder whose path is %s', async (_, name) => {
  const [cwd, { jobs, owner }] = [scratchDirectory(), host(join(stateFolder(), name))]
  const command = `echo ready; ${awaitFile('more')}; echo more; ${awaitFile('end')}; exit 3`
  const id = jobs.start(shellJob({ command, owner, cwd, persist: true }))
  await jobs.watch(id, patienceMs, owner, { pattern: 'ready' })
  const timers = vi.spyOn(globalThis, 'setTimeout')
  onTestFinished(() => timers.mockRestore())
  // Several times as long as the pause between polls.
  const timersInAWhile = async () => (timers.mockClear(), await sleep(300), timers.mock.calls.length)
  await eventually(timersInAWhile).toBe(0)
  writeFileSync(join(cwd, 'more'), '')
  expect((await jobs.watch(id, patienceMs, owner, { pattern: 'more' })).result).toBe('matched')
  writeFileSync(join(cwd, 'end'), '')
  expect((await jobs.wait(id, patienceMs, owner)).detail).toBe('exit code: 3')
})
