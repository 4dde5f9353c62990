import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import {
  awaitFile,
  eventually,
  hasProc,
  librarySeesProc,
  processesIn,
  scratchDirectory,
} from '../../../support/processes.js'
import { setUpState } from './persistent-support.js'
import { readyHost, setUpShell } from './support.js'

const adoptLeftovers = true

test.for([{}, { tty: true }, { stdin: true }])(
  'what a command with %j leaves goes on as a job, even over the limit',
  async (options) => {
    const { cwd, run, settled } = setUpShell({ maxConcurrentJobsPerOwner: 1 })
    const command = `(${awaitFile('go')}; echo late) & echo early; exit 3`
    expect(await run(command, { adoptLeftovers, label: 'serve', ...options })).toMatchObject({
      detail: expect.stringMatching(/^exit code: 3; left \d process.* running as job bash-2$/),
      data: { exitCode: 3, leftoverJobId: 'bash-2' },
      text: 'early\n',
    })
    writeFileSync(join(cwd, 'go'), '')
    expect(await settled('bash-2')).toMatchObject({
      label: 'left running by: serve',
      status: 'completed',
      text: 'late\n',
    })
  },
)

test.runIf(librarySeesProc)('that job has the daemons too, and a kill ends them all', async () => {
  const { jobs, run, kill, left } = setUpShell()
  await run('sleep 300 & setsid sleep 300 >/dev/null 2>&1 &', { adoptLeftovers })
  expect(left().map((pid) => jobs.hasProcess('bash-2', pid))).toEqual([true, true])
  expect(await kill('bash-2', 'enough')).toMatchObject({ status: 'killed', detail: 'enough' })
  expect(left()).toEqual([])
})

test("the command's deadline holds for it", async () => {
  const { jobs, start } = setUpShell()
  start('sleep 300 &', { adoptLeftovers, timeoutMs: 3000 })
  await eventually(() => jobs.list().at(-1)).toMatchObject({
    status: 'killed',
    detail: 'timed out after 3000 ms',
  })
})

test('a command that is killed, or leaves nothing, makes no job', async () => {
  const { jobs, run, startReady, kill, left } = setUpShell()
  await run('echo a > >(cat)', { adoptLeftovers })
  await kill(await startReady('sleep 300 & echo ready; wait', { adoptLeftovers }))
  expect(jobs.list().filter(({ finishedAt }) => finishedAt === undefined)).toEqual([])
  expect(left()).toEqual([])
})

test.runIf(hasProc)("it goes with the host's SIGKILL", async () => {
  const cwd = scratchDirectory()
  const host = await readyHost(
    cwd,
    `await jobs.wait(start('sleep 300 &', { adoptLeftovers: true }), 9e4); console.log('ready')`,
  )
  host.child.kill('SIGKILL')
  await eventually(() => processesIn(cwd)).toEqual([])
})

test.runIf(hasProc)(
  "a persistent command's leftovers become a persistent job, though no host saw it exit",
  async () => {
    const { afterHost, open, touch, allGone, cwd } = setUpState()
    const command = `${awaitFile('exit')}; (${awaitFile('go')}; echo late; exec sleep 300) & echo early`
    await afterHost(`start(${JSON.stringify(command)}, { adoptLeftovers: true }); die()`)
    touch('exit')
    const second = open()
    expect(await second.settled()).toMatchObject({
      data: { exitCode: 0, leftoverJobId: 'bash-2' },
      text: 'early\n',
    })
    await second.jobs.dispose()

    touch('go')
    const { jobs, owner, printed, settled } = open()
    await printed('bash-2', 'late')
    expect(processesIn(cwd).map((pid) => jobs.hasProcess('bash-2', pid, owner))).toEqual([true])
    jobs.kill('bash-2', owner, 'enough')
    expect(await settled('bash-2')).toMatchObject({ status: 'killed', detail: 'enough', text: 'late\n' })
    await allGone()
  },
)
