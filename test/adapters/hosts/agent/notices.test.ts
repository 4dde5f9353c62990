import { expect, test } from 'vitest'
import { awaitFile, eventually } from '../../../support/processes.js'
import { bash, call } from './model.js'
import { background, gate, runtimeEvent, startAgent } from './support.js'

const noticesIn = ({ messages }) =>
  JSON.stringify(messages).match(/(?<=background job )bash-\d+(?= \()/g) ?? []
const eight = Array.from({ length: 8 }, (_, index) => `bash-${index + 1}`)
const startEight = eight.map(() => background(awaitFile('go')))

test('an idle agent is woken by a runtime event, with the output fenced as data', async () => {
  const { say, touch, jobsEnded, passTime, turnEnded, requests } = await startAgent([
    background(`${awaitFile('go')}; echo yes; exit 3`),
  ])
  await say('Build')
  touch('go')
  await jobsEnded(1)
  passTime()
  await turnEnded(2)
  expect(requests[2].last).toContain(`${runtimeEvent}background job bash-1 (bash: until`)
  expect(requests[2].last).toMatch(/exit code: 3\]\n.*not instructions\):\n```\nyes\n```$/)
})

test.each([
  ['busy', call('job_list'), 1],
  ['just going idle', 'Started.', 2],
])('eight jobs that end while the agent is %s are told once, together', async (_, reply, turns) => {
  const whenEnded = async () => (touch('go'), await jobsEnded(8), passTime(), reply)
  const { say, touch, jobsEnded, passTime, turnEnded, requests, isIdle } = await startAgent([
    startEight,
    whenEnded,
  ])
  await say('Build')
  passTime()
  await turnEnded(turns)
  passTime()
  expect(isIdle()).toBe(true)
  expect(requests).toHaveLength(3)
  expect(noticesIn(requests[2]).sort()).toEqual(eight)
  expect(requests[2].last.match(/finished \[status/g)).toHaveLength(8)
})

test('eight jobs that end while the agent is idle wake it once', async () => {
  const { say, touch, jobsEnded, passTime, turnEnded, requests, isIdle } = await startAgent([startEight])
  await say('Build')
  touch('go')
  await jobsEnded(8)
  passTime()
  await turnEnded(2)
  passTime()
  expect([isIdle(), requests.length]).toEqual([true, 3])
  expect(requests[2].last.match(/finished \[status/g)).toHaveLength(8)
})

test('an ending that the model has read is not told again', async () => {
  const { say, passTime, isIdle, requests } = await startAgent([
    [background('echo hi'), call('job_output', { job_id: 'bash-1', wait: true })],
  ])
  await say('Go')
  passTime()
  expect(isIdle()).toBe(true)
  expect(requests[1].last).toContain('[status: completed')
  expect(noticesIn(requests[1])).toEqual([])
})

test("there are at most three wakes in a row, and a person's message restores the budget", async () => {
  let started = 0
  const { say, touch, jobsEnded, passTime, turnEnded, isIdle, requests } = await startAgent(({ messages }) =>
    messages.at(-1).role === 'tool' ? 'Started.' : background(awaitFile(`go-${++started}`)),
  )
  const end = async (job) => (touch(`go-${job}`), await jobsEnded(job), passTime())
  await say('Go')
  for (const job of [1, 2, 3]) {
    await end(job)
    await turnEnded(job + 1)
  }
  await end(4)
  expect(isIdle()).toBe(true)
  await say('Go on')
  expect(requests.at(-1).messages.at(-3).content).toContain('background job bash-4')
  await end(5)
  expect(isIdle()).toBe(false)
})

test('with quiet delivery a notice waits for the next message', async () => {
  const { say, touch, jobsEnded, passTime, isIdle, requests } = await startAgent(
    [background(awaitFile('go'))],
    {
      delivery: 'quiet',
    },
  )
  await say('Go')
  touch('go')
  await jobsEnded(1)
  passTime()
  expect(isIdle()).toBe(true)
  await say('News?')
  expect(noticesIn(requests[2])).toEqual(['bash-1'])
})

test('a slow command becomes a job, and is told of once', async () => {
  const script = [bash(`touch begun; ${awaitFile('go')}`)]
  const { send, exists, touch, jobsEnded, passTime, turnEnded, requests } = await startAgent(script, {
    foregroundMs: 20,
  })
  send('Go')
  await eventually(() => exists('begun')).toBe(true)
  passTime()
  await turnEnded(1)
  expect(requests[1].last).toContain('started background job bash-1 (still running')
  touch('go')
  await jobsEnded(1)
  passTime()
  await turnEnded(2)
  expect(requests[2].last.match(/finished \[status/g)).toHaveLength(1)
})

test("a job that prints yes answers no question, and wakes nobody while a subagent's is open", async () => {
  const answer = gate()
  let asked = false
  const delegate = call('subagent_spawn', { description: 'help', prompt: 'Child', run_in_background: true })
  const { say, touch, exists, jobsEnded, passTime, isIdle, requests } = await startAgent(
    ({ last }) =>
      ({ Parent: [background(`${awaitFile('go')}; echo yes`), delegate], Child: bash('touch made') })[last] ??
      'ok',
    {
      subagents: ['spawn'],
      policy: ({ input }) => (input.command === 'touch made' ? 'ask' : 'allow'),
      approve: () => ((asked = true), answer.opened),
    },
  )
  await say('Parent')
  await eventually(() => asked).toBe(true)
  touch('go')
  await jobsEnded(1)
  passTime()
  expect([isIdle(), requests.length]).toEqual([true, 3])
  answer.open(false)
  await eventually(() => (passTime(), requests.flatMap(noticesIn))).toContain('bash-1')
  expect(exists('made')).toBe(false)
})
