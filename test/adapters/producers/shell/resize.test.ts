import { expect, onTestFinished, test } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

test('a resize reaches the command and the snapshot, and one that is refused changes neither', async () => {
  const jobs = createJobRegistry()
  onTestFinished(() => jobs.dispose())
  jobs.attachController('test')
  const size = { columns: 50, rows: 10 }
  const id = jobs.start(shellJob({ command: 'read; stty size', tty: true }))
  jobs.resize(id, size)
  expect(() => jobs.resize(id, { columns: 5000, rows: 10 })).toThrow('from 2 to 1,000')
  expect(() => jobs.resize(id, { columns: 0.5, rows: 10 })).toThrow('terminal size')
  jobs.input(id, '\n')
  expect((await jobs.wait(id, 20_000)).terminal).toEqual(size)
  expect(jobs.read(id).text).toContain('10 50')
  expect(() => jobs.resize(id, size)).toThrow('already finished')
  expect(() => jobs.resize(jobs.start(shellJob({ command: 'sleep 600' })), size)).toThrow('no terminal')
})
