import { readdirSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { openSessionLog } from 'xstate-jobs/agent'
import { eventually, scratchDirectory } from '../../../support/processes.js'
import { call } from './model.js'
import { gate, memoryStore, startAgent } from './support.js'

const subagents = ['spawn', 'fork']
const delegate = (name, prompt, more = {}) =>
  call(`subagent_${name}`, { description: 'help', prompt, ...more })
const begin = (name, prompt = 'First') => delegate(name, prompt, { run_in_background: true })
const contents = ({ messages }) => messages.map(({ content }) => content)

/** The model answers each of these messages so, and anything else with `ok`. */
const replying = (replies) => (request) => {
  const said = request.messages.slice(request.messages.findLastIndex(({ role }) => role === 'assistant') + 1)
  const reply = said.map(({ content }) => replies[content]).findLast(Boolean) ?? 'ok'
  return typeof reply === 'function' ? reply() : reply
}

test.each([
  ['spawn', 'memory', () => openSessionLog(), []],
  ['fork', 'a file', () => join(scratchDirectory(), 'log.jsonl'), ['Hello', 'ok']],
  ['fork', 'a store', () => ({ id: 'chat', store: memoryStore() }), ['Hello', 'ok']],
])(
  'a finished child of %s goes on as a new job, also after a restart, from %s',
  async (name, _, makeLog, inherited) => {
    const again = (prompt, resume) => delegate(name, prompt, { resume, run_in_background: true })
    const script = replying({
      Begin: begin(name),
      First: 'A',
      More: again('Second', 'subagent-1'),
      Second: 'B',
      Last: again('Third', ' "subagent-2"'),
    })
    const options = { subagents, log: makeLog() }
    const first = await startAgent(script, options)
    await first.say('Hello')
    for (const [index, text] of ['Begin', 'More'].entries()) {
      await first.say(text)
      await first.jobsEnded(index + 1)
    }
    await first.close()

    const { say, jobsEnded, requests, allJobs } = await startAgent(script, options)
    await say('Last')
    await jobsEnded(1)
    expect(allJobs()).toMatchObject([{ id: 'subagent-3', status: 'completed' }])
    expect(contents(requests.find(({ last }) => last === 'Third'))).toEqual([
      ...inherited,
      'First',
      'A',
      'Second',
      'B',
      'Third',
    ])
  },
)

test("job_input joins a running child's next step without a question, and resume waits for its end", async () => {
  const answer = gate()
  const steer = [
    call('job_input', { job_id: 'subagent-1', text: 'Also this' }),
    delegate('spawn', 'No', { resume: 'subagent-1' }),
  ]
  const script = replying({
    Begin: begin('spawn'),
    First: () => answer.opened,
    Steer: steer,
    'Also this': 'Both done',
  })
  const { say, requests, jobsEnded, jobs } = await startAgent(script, { subagents })
  await say('Begin')
  await eventually(() => requests.some(({ last }) => last === 'First')).toBe(true)
  await say('Steer')
  expect(requests.at(-1).results.slice(1)).toEqual([
    expect.stringMatching(/^sent 9 bytes to job subagent-1$/),
    expect.stringContaining('still running; job_input'),
  ])
  answer.open('One done')
  await jobsEnded(1)
  expect(contents(requests.at(-1))).toEqual(['First', 'One done', 'Also this'])
  expect(jobs.read('subagent-1', jobs.owners()[0]).text).toBe('Both done')
})

test("neither another agent nor a fork can resume or steer an agent's child", async () => {
  const running = gate()
  const tries = [
    delegate('spawn', 'Mine', { resume: 'subagent-1' }),
    call('job_input', { job_id: 'subagent-2', text: 'Mine' }),
  ]
  const script = replying({
    Begin: [begin('spawn'), begin('spawn', 'Slow')],
    Slow: () => running.opened,
    Fork: delegate('fork', 'Try'),
    Try: tries,
  })
  const options = { subagents, policy: { '*': 'allow' } }
  const owner = await startAgent(script, options)
  await owner.say('Begin')
  await owner.jobsEnded(1)
  await owner.say('Fork')
  const other = await startAgent(script, { ...options, jobs: owner.jobs })
  await other.say('Try')
  const refusals = [
    expect.stringContaining('no subagent job of yours'),
    expect.stringContaining('another session'),
  ]
  expect([owner.requests.at(-2).results.slice(-2), other.requests[1].results]).toEqual([refusals, refusals])
})

test('two jobs never share a conversation, and one whose log is gone does not begin afresh', async () => {
  const log = join(scratchDirectory(), 'log.jsonl')
  const again = delegate('spawn', 'Second', { resume: 'subagent-1' })
  const { say, jobsEnded, requests } = await startAgent(
    replying({ Begin: begin('spawn'), Twice: [again, again], Once: again }),
    { subagents, log },
  )
  await say('Begin')
  await jobsEnded(1)
  await say('Twice')
  expect(requests.at(-1).results.slice(-2)).toEqual([
    'ok',
    expect.stringContaining('another job is going on'),
  ])
  rmSync(
    join(
      dirname(log),
      readdirSync(dirname(log)).find((name) => name.includes('spawn')),
    ),
  )
  await say('Once')
  expect(requests.at(-1).last).toContain('log is gone')
})

test('an outside provider stays one-shot', async () => {
  const codex = { name: 'codex', start: () => ({ result: new Promise(() => {}), dispose() {} }) }
  const calls = [
    begin('codex'),
    call('job_input', { job_id: 'subagent-1', text: 'More' }),
    delegate('codex', 'More', { resume: 'subagent-1' }),
  ]
  const { say, requests } = await startAgent([calls], { subagents: [codex], approve: () => true })
  await say('Go')
  expect(requests[1].results.slice(1)).toEqual([
    expect.stringContaining('from its prompt alone'),
    expect.stringMatching(/Unrecognized key.*resume/),
  ])
})
