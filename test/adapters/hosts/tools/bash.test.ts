import { existsSync, mkdirSync } from 'node:fs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { eventually, isAlive, scratchDirectory } from '../../../support/processes.js'
import { gate, numbers, setUpTools } from './support.js'

const stubborn = `trap '' TERM; echo $$ > pid; ${gate}`

test('a quick command answers in place and leaves no job, id or notice', async () => {
  const { call, say, notices, start } = setUpTools()
  expect(await call('bash', { command: 'echo hi; exit 3' })).toEqual({
    status: 'completed',
    detail: 'exit code: 3',
    data: { exitCode: 3 },
    output: 'hi\n',
    text: 'hi\n[status: completed, exit code: 3]',
  })
  expect(await say('bash', { command: 'true' })).toBe('(no output)\n[status: completed, exit code: 0]')
  expect(await say('job_list')).toBe('(no background jobs)')
  expect(notices.take()).toBeUndefined()
  expect(await start('true')).toBe('bash-1')
})

test('a slow command becomes a job in the same process, with one notice later', async () => {
  const { call, say, notices, ended, open, pid } = setUpTools({ foregroundMs: 700 })
  const { text, jobId } = await call('bash', { command: `echo $$ > pid; echo early; ${gate}; echo $$` })
  expect(text).toBe(
    'started background job bash-1 (still running after 700 ms; you will be told when it finishes)\n' +
      'early\n[status: running]',
  )
  open()
  await ended(jobId)
  expect(notices.take().jobs.map(({ id }) => id)).toEqual([jobId])
  expect(notices.take()).toBeUndefined()
  expect(await say('job_output', { job_id: jobId })).toBe(`${await pid()}\n[status: completed, exit code: 0]`)
})

test('timeout_ms stops a command in the foreground, and still holds after promotion', async () => {
  const { call, say, ended } = setUpTools({ foregroundMs: 200 })
  expect(await say('bash', { command: gate, timeout_ms: 50 })).toBe(
    '(no output)\n[status: killed, timed out after 50 ms]',
  )
  const { jobId } = await call('bash', { command: gate, timeout_ms: 900 })
  expect((await ended(jobId)).snapshot).toMatchObject({ status: 'killed', detail: 'timed out after 900 ms' })
})

test('with no free slot a slow command becomes a job all the same, and at twice the limit none starts', async () => {
  const { call, say, start, pid, cwd } = setUpTools({
    foregroundMs: 50,
    registry: { maxConcurrentJobsPerOwner: 1 },
  })
  await start(gate)
  await expect(start('true')).rejects.toThrow(/limit reached.*kill one/)
  expect((await call('bash', { command: `echo $$ > pid; ${gate}` })).jobId).toBe('bash-2')
  expect(isAlive(await pid())).toBe(true)
  await expect(say('bash', { command: 'touch ran' })).rejects.toThrow(
    /limit reached.*twice as many.*kill one/,
  )
  expect(existsSync(`${cwd}/ran`)).toBe(false)
})

test('a replaced owner runs nothing in the foreground', async () => {
  const { say, jobs } = setUpTools()
  jobs.createOwner('alice')
  await expect(say('bash', { command: 'true' })).rejects.toMatchObject({ code: 'stale-owner' })
})

test('a producer with readOutput gives its text in the foreground', async () => {
  const unread = ['polled\n']
  const run = () => ({
    cancel() {},
    done: Promise.resolve({ status: 'completed' }),
    readOutput: () => unread.pop() ?? '',
  })
  const { say } = setUpTools({ shell: ({ owner }) => ({ kind: 'bash', label: 'polled', owner, run }) })
  expect(await say('bash', { command: 'true' })).toBe('polled\n[status: completed]')
})

test('no output id is used twice, across restarts', async () => {
  const folder = `${scratchDirectory()}/state`
  for (const id of ['output-1', 'output-2']) {
    const { say, jobs } = setUpTools({ outputLimitBytes: 500, registry: { store: openSqliteStore(folder) } })
    await expect(say('job_output', { job_id: 'output-1' })).rejects.toThrow('unknown job output-1')
    expect(await say('bash', { command: 'seq 2000' })).toContain(`job_output ${id} with`)
    await jobs.dispose()
  }
})

test('an aborted foreground call rejects once its command is gone', async () => {
  const { call, pid, notices } = setUpTools({ graceMs: 200 })
  const abort = new AbortController()
  const answer = call('bash', { command: stubborn }, abort.signal)
  const leader = await pid()
  abort.abort(new Error('never mind'))
  await expect(answer).rejects.toBe(abort.signal.reason)
  expect(isAlive(leader)).toBe(false)
  expect(notices.take()).toBeUndefined()
})

test.for(['owner', 'jobs', 'tools'])(
  'disposing of the %s returns only when a foreground command is gone',
  async (what) => {
    const kit = setUpTools({ graceMs: 200 })
    const refusal = kit.call('bash', { command: stubborn }).catch((error) => error)
    const leader = await kit.pid()
    await (what === 'tools' ? kit : kit[what]).dispose()
    expect(isAlive(leader)).toBe(false)
    expect(await refusal).toMatchObject({ code: 'closed' })
  },
)

test('long foreground output is paged through an output id that is no job', async () => {
  const { call, say } = setUpTools({ outputLimitBytes: 1000 })
  expect(await say('bash', { command: 'seq 2000' })).toMatch(
    /^1\n[^]*\n2000\n\(more: job_output output-1 with filter and context to search, or with offset \d+\)\n\[status: completed, exit code: 0\]$/,
  )
  let all = ''
  for (let offset = 0; offset !== undefined;) {
    const page = await call('job_output', { job_id: 'output-1', offset })
    all += page.output
    offset = page.nextOffset
  }
  expect(all).toBe(numbers(2000))
  expect(await say('job_list')).toBe('(no background jobs)')

  for (let count = 0; count < 8; count++) await say('bash', { command: 'seq 2000' })
  await expect(say('job_output', { job_id: 'output-1' })).rejects.toThrow('only the latest 8 are kept')
  expect(await say('job_output', { job_id: 'output-2', tail: 1 })).toMatch(/^2000\n/)
})

test('output that is lost in the foreground is warned of: in the answer, or to the host once it is a job', async () => {
  const warnings = []
  const registry = { onWarning: (warning) => warnings.push(warning) }
  const [patient, hasty] = [setUpTools({ registry }), setUpTools({ registry, foregroundMs: 1000 })]
  onTestFinished(() => void vi.unstubAllEnvs())
  vi.stubEnv('TMPDIR', '/no/such/dir')
  expect(await patient.say('bash', { command: 'seq 200000' })).toMatch(/^\(output is being dropped.*ENOENT/)
  await hasty.say('bash', { command: `seq 200000; ${gate}` })
  await eventually(() => warnings).toEqual([expect.stringMatching(/^job bash-1: output is being dropped/)])
})

test.for([false, true])(
  'credentials are withheld unless the host names them (background: %s)',
  async (background) => {
    onTestFinished(() => void vi.unstubAllEnvs())
    const names = ['T_API_KEY', 't_secret', 'T_TOKEN', 'T_PASSWORD', 'T_PASSED_TOKEN', 'T_PLAIN']
    for (const name of names) vi.stubEnv(name, name)
    const { say, finish } = setUpTools({ passEnv: ['T_PASSED_TOKEN'], env: { T_SET_KEY: 'set' } })
    const command = `echo ${names.map((name) => `$${name}`).join(' ')} $T_SET_KEY`
    const text = await (background
      ? say('job_output', { job_id: await finish(command) })
      : say('bash', { command }))
    expect(text).toMatch(/^\[redacted\] T_PLAIN set\n/)
  },
)

test('the withheld names are known before the first command, and a long list keeps the least obvious', () => {
  onTestFinished(() => void vi.unstubAllEnvs())
  vi.stubEnv('DATABASE_URL', 'postgres://app:hunter22@localhost/shop')
  for (const name of ['A_PASSED_TOKEN', 'A_SET_TOKEN']) vi.stubEnv(name, 'hunter22')
  for (let index = 0; index < 200; index++) vi.stubEnv(`A${index}_TOKEN`, 'hunter22')
  const { tools, withheld } = setUpTools({ passEnv: ['A_PASSED_*'], env: { A_SET_TOKEN: 'given' } })
  expect(withheld).toEqual(expect.arrayContaining(['DATABASE_URL', 'A199_TOKEN']))
  expect(withheld.filter((name) => name.startsWith('A_'))).toEqual([])
  expect(tools.bash.description).toMatch(/do not get these variables.*DATABASE_URL, .* and \d+ more\.$/)
  expect(tools.bash.description).not.toContain('hunter22')
  expect(tools.bash.description.length).toBeLessThan(900)
})

test.for([
  [[], 'none'],
  [['GIT_CONFIG_KEY_0'], 'Ada'],
])("git's settings in the environment go or stay together (passEnv: %j)", async ([passEnv, name]) => {
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const own of Object.keys(process.env)) if (own.startsWith('GIT_CONFIG_')) vi.stubEnv(own, undefined)
  const settings = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'test.name', GIT_CONFIG_VALUE_0: 'Ada' }
  for (const [variable, value] of Object.entries(settings)) vi.stubEnv(variable, value)
  const text = await setUpTools({ passEnv }).say('bash', { command: 'git config --default none test.name' })
  expect(text).toBe(`${String(name)}\n[status: completed, exit code: 0]`)
})

test('passEnv as one string is refused, for it would pass every name that it contains', () => {
  expect(() => setUpTools({ passEnv: 'MY_API_KEY' })).toThrow('invalid passEnv: expected an array of strings')
})

test("workdir is relative to the host's cwd", async () => {
  const { call, cwd } = setUpTools()
  mkdirSync(`${cwd}/sub dir`)
  expect((await call('bash', { command: 'pwd', workdir: 'sub dir' })).output).toBe(`${cwd}/sub dir\n`)
})
