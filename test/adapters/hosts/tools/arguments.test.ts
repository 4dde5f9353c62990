import { expect, test } from 'vitest'
import { createFakeJob } from 'xstate-jobs/testing'
import { gate, setUpTools } from './support.js'

const job_id = 'bash-1'
const job_ids = [job_id]
const command = 'echo hi'

test.for([
  [
    'bash',
    { command },
    { command, description: null, workdir: '', timeout_ms: 0, stdin: 'false', persist: false },
  ],
  ['bash', { command, run_in_background: true }, { command, run_in_background: 'True', timeout_ms: '9000' }],
  ['job_output', { job_id, tail: 2 }, { job_id: ' "bash-1" ', tail: '2', offset: 0, filter: null }],
  ['job_output', { job_id, filter: '2' }, { job_id, filter: 2, tail: 0, offset: 0 }],
  ['job_output', { job_id }, { job_id, wait: false, timeout_ms: 0, tail: 0, offset: 0, filter: '' }],
  ['job_wait', { job_ids }, { job_ids: job_id, mode: '', pattern: '', port: 0, timeout_ms: 0 }],
  ['job_wait', { job_ids, mode: 'all' }, { job_ids: '["bash-1", "bash-1"]', mode: 'ALL', port: null }],
  ['job_kill', { job_id }, { job_id: '`bash-1`', reason: null }],
  ['job_list', {}, null],
  ['bash', { command: 'pwd', workdir: '/' }, { cmd: 'pwd', cwd: '/' }],
  ['bash', { command: gate, timeout_ms: 50 }, { command: gate, timeout: '50ms' }],
  ['bash', { command: gate, timeout_ms: 50 }, { command: gate, timeoutMs: '0.05s' }],
  ['job_output', { job_id, tail: 1 }, { id: job_id, tail: 1 }],
  ['job_output', { job_id, filter: '2' }, { job_ids, pattern: '2' }],
  ['job_wait', { job_ids, timeout_ms: 20 }, { id: job_id, timeout: '20 ms' }],
  ['job_wait', { job_ids }, { ids: job_ids }],
  ['job_kill', { job_id }, { jobId: job_id }],
])('%s %j can be typed as %j', async ([name, clean, typed]) => {
  const answerTo = async (input) => {
    const { say, start } = setUpTools({ defaultWaitMs: name === 'job_kill' ? 20_000 : 30 })
    await start(`seq 3; ${gate}`)
    await say('job_wait', { job_ids, pattern: '3', offset: 0, timeout_ms: 20_000 })
    await say('job_output', { job_id })
    return (await say(name, input)).replace(/started .* ago[^)]*/, '')
  }
  expect(await answerTo(typed)).toBe(await answerTo(clean))
})

test.for([
  ['bash', { command: 'touch ran', timeout: 120 }],
  ['bash', { command: 'touch ran', Timeout: '120' }],
  ['job_output', { job_id, timeout: 1.5 }],
  ['job_wait', { job_ids, timeout: 120 }],
  ['job_input', { job_id, text: 'touch ran\n', timeout: 120 }],
  ['job_kill', { job_id, timeout: 120 }],
])('%s %j is refused for want of a unit, and does nothing', async ([name, input]) => {
  const { call, say, start, tools } = setUpTools()
  await start('bash', { stdin: true })
  await expect(call(name, input)).rejects.toThrow(
    /^invalid timeout: .*seconds or milliseconds; give timeout_ms/i,
  )
  expect(tools[name].inputSchema.safeParse(input).success).toBe(false)
  expect(await say('job_input', { job_id, text: 'echo "[$(ls)]"\n', pattern: '^\\[' })).toContain('\n[]\n')
})

const huge = '😀'.repeat(50_000)

test.for([
  ['a missing argument', 'bash', {}, /invalid command.*The arguments are: command, /],
  ['an empty command', 'bash', { command: ' ' }, /give the command to run/],
  ['a missing directory', 'bash', { command, workdir: 'nowhere' }, /nowhere: it does not exist/],
  ['a huge directory', 'bash', { command, workdir: huge }, /^invalid working directory/],
  ['a misnamed argument', 'job_wait', { which: job_ids }, /"which".*The arguments are: job_ids, /],
  ['an argument given twice', 'bash', { command, cmd: 'ls' }, /"cmd"/],
  ['a huge name', 'job_list', { [huge]: 1 }, /The arguments are: none/],
  ['an empty list', 'job_wait', { job_ids: [] }, /invalid job_ids/],
  ['a wrong port', 'job_wait', { job_ids, port: 70_000 }, /invalid port/],
  ['a huge wrong pattern', 'job_output', { job_id, filter: `(${huge}` }, /invalid pattern/],
  ['a duration in words', 'job_output', { job_id, timeout_ms: 'a while' }, /invalid timeout_ms/],
  ['tail with offset', 'job_output', { job_id, tail: 1, offset: 1 }, /give one/],
  ['an unknown id', 'job_kill', { job_id: 'bash-9' }, /^unknown job bash-9; call job_list/],
  ['a huge id', 'job_output', { job_id: huge }, /call job_list/],
  ["another owner's id", 'job_output', { job_id: 'bash-2' }, /belongs to another session; call job_list/],
])('%s gets a short error that names it', async ([, name, input, message]) => {
  const { call, finish, jobs } = setUpTools()
  await finish('true')
  jobs.attachController('test')
  const other = createFakeJob({ owner: jobs.createOwner('bob') })
  jobs.start(other)
  await other.settle()
  const error = await call(name, input).catch((thrown) => thrown)
  expect(error.message).toMatch(message)
  expect(Buffer.byteLength(error.message)).toBeLessThanOrEqual(1000)
  expect(error.message.isWellFormed()).toBe(true)
})
