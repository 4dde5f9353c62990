import { expect, test } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { eventually, hasProc } from '../../../support/processes.js'
import { gate, setUpTools } from './support.js'

test("job_list has a job's name, port and last line, in quotes that the line cannot close", async () => {
  const { say, jobs, owner } = setUpTools()
  const script = `require('net').createServer().listen(0, '127.0.0.1', function () { console.log('"on"', this.address().port, '\\n') })`
  const id = jobs.start(shellJob({ file: process.execPath, args: ['-e', script], name: 'web', owner }))
  const { line } = await jobs.watch(id, 20_000, owner, { pattern: '\\d+' })
  const port = line.text.split(' ')[1]
  const text = await say('job_list')
  expect(text).toMatch(/^bash-1 \(web\) \[bash\] running/)
  expect(text.includes(`; port ${port}; CPU`)).toBe(hasProc)
  expect(text).toContain(`) last line: "\\"on\\" ${port}"`)
})

test("CPU and memory are those of all of a job's processes, and of no other job's, as they are now", async () => {
  const { say, start, open } = setUpTools()
  const hog = `const kept = Buffer.alloc(200 * 2 ** 20, 1); while (!fs.existsSync("gate")); setInterval(() => kept, 1e6)`
  await start(`node -e '${hog}' & wait`)
  await start('sleep 600')
  const figures = async () =>
    [...(await say('job_list')).matchAll(/CPU (\d+)%; memory (\d+) MiB/g)].map(([, cpu, mib]) => ({
      isBusy: Number(cpu) > 0,
      isLarge: Number(mib) >= 200,
    }))
  const sleeper = { isBusy: false, isLarge: false }
  await eventually(figures).toEqual([{ isBusy: true, isLarge: true }, sleeper])
  open()
  await eventually(figures).toEqual([{ isBusy: false, isLarge: true }, sleeper])
})

test('a job that ends while it is measured is still listed', async () => {
  const { say, start, jobs, owner } = setUpTools()
  const id = await start(gate)
  await eventually(() => jobs.pidOf(id, owner)).toBeDefined()
  const listed = say('job_list')
  jobs.kill(id, owner)
  expect(await listed).toMatch(/^bash-1 \[bash\] (killed .*ended|stopping .*started) /)
})
