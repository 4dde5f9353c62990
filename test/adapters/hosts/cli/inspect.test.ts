import { expect, test } from 'vitest'
import { loadedBy } from '../../../support/loaded-modules.js'
import { awaitFile, eventually } from '../../../support/processes.js'
import { address, viewerAt } from '../inspector/viewer.js'
import { serve } from '../mcp/support.js'
import { bin, cli, printed } from './cli.js'

const oneLine = new RegExp(`^xstate-jobs: inspector at ${address.source}\n?$`)

test('run --inspect in a pipe prints one address on stderr, and otherwise runs and exits as usual', async () => {
  const args = ['-c', '1', 'echo hi', 'exit 3']
  const [plain, inspected] = await Promise.all([cli(['run', ...args]), cli(['run', '--inspect', ...args])])
  expect(inspected).toMatchObject({ exitCode: 3, stdout: plain.stdout })
  expect(inspected.stderr).toMatch(oneLine)
})

test("the page shows a run's slots and the whole output of an ended job, and Stop lets the next command start", async () => {
  const run = cli(['run', '--inspect', '-c', '1', 'seq 100', awaitFile('never'), 'echo next'])
  const [[url]] = await Promise.all([
    printed({ stdout: run.stderr }, address),
    printed(run, /bash-2 started/),
  ])
  const viewer = viewerAt(url)
  const [first, second] = await viewer.list()
  expect(first.owner).toMatchObject({ id: 'run', slotLimit: 1, key: second.owner.key })
  expect(await viewer.output(first.key)).toMatchObject({
    text: expect.stringMatching(/^1\n2\n/),
    offset: 0,
  })

  await viewer.stop(second.key)
  const { exitCode, stdout } = await run
  expect(stdout).toMatch(/bash-2 killed \(.*stopped by a person.*\)\n[^]*bash-3 \| next/)
  expect(exitCode).toBe(1)
})

test('mcp --inspect prints one address, tells the model of a Stop, and still ends with its client', async () => {
  const server = await serve({ flags: ['--inspect'] })
  await eventually(() => server.written.stderr).toMatch(oneLine)
  const viewer = viewerAt(address.exec(server.written.stderr)[0])
  await server.startHeld('build')
  const [{ key }] = await viewer.list()
  await eventually(async () => (await viewer.output(key)).text).toBe('hello\n')
  await viewer.stop(key)

  const { content } = await server.untilNotice('job_list')
  expect(content[1].text).toMatch(/bash-1 .*killed.*stopped by a person/)
  expect(await server.text('job_output', { job_id: 'bash-1' })).toContain('hello')
  server.child.stdin.end()
  expect(await server.exited).toEqual({ exitCode: 0, signal: null })
  expect(server.written.stderr).toMatch(oneLine)
})

test.each([[['run', 'true']], [['mcp']]])('%j loads the inspector only with --inspect', async (args) => {
  const modulesOf = async (...flags) => (await loadedBy([bin, ...args, ...flags])).modules.join('\n')
  const [without, given] = await Promise.all([modulesOf(), modulesOf('--inspect')])
  expect(given).toMatch(/hosts\/inspector\/[^]*@statelyai/)
  expect(without).toContain('machines/job-machine.js')
  expect(without).not.toMatch(/hosts\/inspector\/|@statelyai/)
})
