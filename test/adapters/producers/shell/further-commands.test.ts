import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import {
  allPids,
  eventually,
  expectToDie,
  hasProc,
  processesIn,
  quote,
  scratchDirectory,
  statOf,
} from '../../../support/processes.js'
import { readyHost, setUpShell, sleeper, stall, startAll, watchdogsOf } from './support.js'

const isHolder = (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('\0xstate-jobs-fds\0')
const pageFaultsOfChildren = (pid) =>
  Number(readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ')[8])
const ran = (cwd) => readdirSync(cwd).filter((name) => name.startsWith('ran'))

/** The others lie between the pipe's writer and its reader, so that one signal after another leaves a gap. */
const farReader = `sleep 300 | { for n in {1..40}; do sleep 300 & done; (echo ready; read x || : >ran-reader); :; }`
const trees = [
  `setsid bash -c ${quote(farReader)} & wait`,
  `setsid bash -c ${quote(`trap '' TERM; ${farReader}`)} & wait`,
  `set -m; ${sleeper} || : >ran-job-control`,
]

describe.runIf(hasProc)('no further command of a job runs', () => {
  test.each(['/proc', '/no/such/dir'])(
    'when the host is killed and its watchdog is slow, reading %s',
    async (procRoot) => {
      const cwd = scratchDirectory()
      const commands = [
        `echo ready; bash -c 'while :; do echo x; echo >>ticks; sleep .01; done' || : >ran-output`,
        'echo ready; dd || : >ran-failed; : >ran-cat',
        'echo ready; exec >/dev/null 2>&1; read x || : >ran-read',
        `trap 'seq 50000 && : >cleaned; exit' TERM; ${sleeper} & wait`,
      ]
      const body = startAll(...commands).replace(
        'start(command)',
        'start(command, { stdin: true, graceMs: 3000 })',
      )
      const host = await readyHost(cwd, body, { procRoot })
      const children = allPids().filter((pid) => statOf(pid)?.parent === host.child.pid)
      const [watchdog] = watchdogsOf(host.child)
      process.kill(watchdog, 'SIGSTOP')
      try {
        host.child.kill('SIGKILL')
        await host.ended
        const ticks = () => statSync(join(cwd, 'ticks'), { throwIfNoEntry: false })?.size ?? 0
        const enough = ticks() + 10
        await eventually(() => ticks() > enough || ran(cwd).length > 0).toBe(true)
      } finally {
        process.kill(watchdog, 'SIGCONT')
      }
      await expectToDie(children)
      expect(ran(cwd)).toEqual([])
      expect(existsSync(join(cwd, 'cleaned'))).toBe(true)
    },
  )

  test('while its pipes are held for a dead host, which starts no process for that', async () => {
    const cwd = scratchDirectory()
    const host = await readyHost(
      cwd,
      startAll(sleeper).replace('start(command)', 'start(command, { stdin: true })'),
    )
    const holders = allPids().filter((pid) => statOf(pid)?.parent === host.child.pid && isHolder(pid))
    const [watchdog] = watchdogsOf(host.child)
    process.kill(watchdog, 'SIGSTOP')
    try {
      host.child.kill('SIGKILL')
      await host.ended
      await sleep(200)
      expect(holders.map(pageFaultsOfChildren)).toEqual([0, 0])
      expect(allPids().filter((pid) => holders.includes(statOf(pid)?.parent))).toEqual([])
    } finally {
      process.kill(watchdog, 'SIGCONT')
    }
    await expectToDie(holders)
  })

  test('when the watchdog signals it', async () => {
    const cwd = scratchDirectory()
    const host = await readyHost(cwd, startAll(...trees))
    host.child.kill('SIGKILL')
    await eventually(() => processesIn(cwd)).toEqual([])
    expect(ran(cwd)).toEqual([])
  })

  test('when it is killed by a host that pauses between signals', async () => {
    const send = process.kill.bind(process)
    const spy = vi.spyOn(process, 'kill').mockImplementation((pid, signal) => (stall(1), send(pid, signal)))
    onTestFinished(() => spy.mockRestore())
    const { cwd, startReady, kill } = setUpShell()
    for (const tree of trees)
      expect((await kill(await startReady(tree, { graceMs: 100 }))).status).toBe('killed')
    expect(ran(cwd)).toEqual([])
  })
})
