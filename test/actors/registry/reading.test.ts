import { expect, test } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { setUp } from '../../support/core.js'
import { begin } from './support.js'

test('a job without a stream reads as empty, and then as its output every time', async () => {
  const { jobs } = setUp()
  const { id, settle } = begin(jobs)
  expect(jobs.read(id).text).toBe('')
  await settle({ status: 'completed', output: 'answer' })
  expect([jobs.read(id).text, jobs.read(id).text]).toEqual(['answer', 'answer'])
})

test.each(['log', 'readOutput'])(
  'a job with %s gives each piece of text once, up to its last',
  async (hook) => {
    const { jobs } = setUp()
    const log = createOutputLog()
    const unread = []
    const write = (text) => (hook === 'log' ? log.write(text) : unread.push(text))
    const hooks = hook === 'log' ? { log } : { readOutput: () => unread.splice(0).join('') }
    const { id, settle } = begin(jobs, undefined, { hooks })
    write('one\n')
    expect([jobs.read(id).text, jobs.read(id).text]).toEqual(['one\n', ''])
    write('two\n')
    await settle({ status: 'completed', output: 'unused' })
    expect([jobs.read(id).text, jobs.read(id).text]).toEqual(['two\n', ''])
  },
)

test('past 1 MiB a read gives the beginning and the end, and moves the cursor to the end', () => {
  const { jobs } = setUp()
  const log = createOutputLog()
  const { id } = begin(jobs, undefined, { hooks: { log } })
  log.write(`first\n${'middle\n'.repeat(300_000)}last\n`)
  const { text } = jobs.read(id)
  expect([text.slice(0, 6), text.slice(-5)]).toEqual(['first\n', 'last\n'])
  expect(text.replaceAll('middle\n', '')).toMatch(/\d{6,}\D+\d{6,}/)
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(2 ** 20)
  expect(jobs.read(id).text).toBe('')
})
