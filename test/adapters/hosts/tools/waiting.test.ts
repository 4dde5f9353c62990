import { expect, test } from 'vitest'
import { gate, setUpTools } from './support.js'

const done = '[status: completed, exit code: 0]'

test('any returns on the first ending, and all on the last', async () => {
  const { say, start, open, notices } = setUpTools()
  const job_ids = [await start(gate), await start('true')]
  expect(await say('job_wait', { job_ids })).toBe(
    `finished: bash-2; job_output gives the output\nbash-1 [status: running]\nbash-2 ${done}`,
  )
  expect(await say('job_wait', { job_ids, mode: 'all', timeout_ms: 20 })).toMatch(/^timed out after 20 ms; /)
  const all = say('job_wait', { job_ids, mode: 'all' })
  open()
  expect(await all).toMatch(/^finished: bash-1, bash-2; /)
  expect(notices.take()).toBeUndefined()
})

test('a pattern matches a line that a command prints, and uses up no output', async () => {
  const { say, start } = setUpTools()
  const job_id = await start(`echo READY now; ${gate}`)
  expect(await say('job_wait', { job_ids: [job_id], pattern: '^READY' })).toMatch(
    /^matched in bash-1: READY now\n(.*\n)?bash-1 \[status: running\]$/,
  )
  expect(await say('job_output', { job_id })).toBe('READY now\n[status: running]')
})

test.for(['any', 'all'])(
  'a job that dies before the pattern ends the wait and says so (%s)',
  async (mode) => {
    const { say, start } = setUpTools()
    const job_ids = [await start(gate), await start('exit 1')]
    expect(await say('job_wait', { job_ids, mode, pattern: 'READY', timeout_ms: 600_000 })).toMatch(
      /^finished before a line matched: bash-2; job_output gives the output\n/,
    )
  },
)

test('waits default to 30 s, are capped at 10 minutes, and say when they were shortened', async () => {
  const { say, finish, tools } = setUpTools()
  const job_id = await finish('true')
  const note = '(wait shortened to 600000 ms, the limit; call again to wait longer)'
  expect(tools.job_wait.jsonSchema.properties.timeout_ms.description).toContain(
    'Default 30000, at most 600000',
  )
  expect(await say('job_wait', { job_ids: [job_id], timeout_ms: 600_001 })).toContain(note)
  expect(await say('job_output', { job_id, wait: true, timeout_ms: 600_001 })).toContain(note)
  expect(await say('job_wait', { job_ids: [job_id], timeout_ms: 600_000 })).not.toContain('shortened')

  const short = setUpTools({ maxWaitMs: 20 })
  expect(await short.say('job_wait', { job_ids: [await short.start(gate)], timeout_ms: 600_000 })).toMatch(
    /^timed out after 20 ms.*\n\(wait shortened to 20 ms/,
  )
})

test.for([
  ['job_output', { job_id: 'bash-1', wait: true }],
  ['job_wait', { job_ids: ['bash-1'] }],
  ['job_wait', { job_ids: ['bash-1'], pattern: 'never' }],
])('%s %j, aborted even as the job ends, uses up neither output nor notice', async ([name, input]) => {
  const { call, say, start, open, ended, notices, jobs } = setUpTools()
  const job_id = await start(`echo hi; ${gate}`)
  const [early, late] = [new AbortController(), new AbortController()]
  const calls = Promise.allSettled([early, late].map(({ signal }) => call(name, input, signal)))
  early.abort()
  jobs.onJobDone(() => late.abort())
  open()
  await ended(job_id)
  expect((await calls).map(({ status }) => status)).toEqual(['rejected', 'rejected'])
  expect(notices.take().jobs).toHaveLength(1)
  expect(await say('job_output', { job_id })).toBe(`hi\n${done}`)
})

test('endings that an answer has no room for are counted, and stay owed as notices', async () => {
  const { say, finish, notices } = setUpTools({ outputLimitBytes: 90 })
  const job_ids = [await finish('true'), await finish('true'), await finish('true')]
  expect(await say('job_wait', { job_ids, mode: 'all' })).toBe(
    `finished\nbash-1 ${done}\n(2 more; see job_list)`,
  )
  expect(notices.take().jobs.map(({ id }) => id)).toEqual(['bash-2', 'bash-3'])
})

test('job_id, as the other tools spell it, is taken for job_ids', async () => {
  const { say, start } = setUpTools()
  expect(await say('job_wait', { job_id: await start('true') })).toMatch(/^finished: bash-1; /)
})

test('job_output with wait and a pattern answers at the matching line, with all that is new', async () => {
  const { say, start, open } = setUpTools()
  const job_id = await start(`echo booting; ${gate}; echo ready; sleep 300`)
  const answer = say('job_output', { job_id, wait: true, pattern: 'ready', timeout_ms: 600_000 })
  open()
  expect(await answer).toMatch(/^booting\nready\n\(matched: ready\)\n(\(printed .*\n)?\[status: running]$/)
  expect(await say('job_output', { job_id, pattern: 'ready', timeout_ms: 20 })).toMatch(
    /^\(no new output\)\n\(timed out after 20 ms before a line matched\)\n\(an earlier line/,
  )
})
