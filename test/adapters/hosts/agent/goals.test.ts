import { expect, onTestFinished, test, vi } from 'vitest'
import { awaitFile, eventually, processesIn } from '../../../support/processes.js'
import { bash, call, never } from './model.js'
import { runtimeEvent, startAgent } from './support.js'

const report = (status = 'complete', summary = 'Because.') => call('goal_report', { status, summary })

async function startGoal(script, options?) {
  const started = await startAgent(script, options)
  started.agent.send({ type: 'goal.set', objective: 'Ship it' })
  const goal = () => started.told('goal.changed').at(-1)
  const rests = (status) => eventually(() => [goal().status, started.isIdle()]).toEqual([status, true])
  return { ...started, goal, rests }
}

test('a goal opens rounds until the model reports it complete', async () => {
  const { rests, requests, goal, log } = await startGoal(['Working.', report(), 'Shipped.'])
  await rests('completed')
  expect(requests[0].last).toContain(`${runtimeEvent}Round 1 of at most 10`)
  expect(requests[1].last).toMatch(/Round 2 .*\nShip it/)
  expect(requests.map(({ tools }) => tools.includes('goal_report'))).toEqual([true, true, false])
  const completed = { status: 'completed', objective: 'Ship it', round: 2, note: 'Because.' }
  expect(goal()).toMatchObject(completed)
  expect(log.entries.findLast(({ type }) => type === 'goal')).toMatchObject(completed)
})

test('the round cap pauses it, and a resume grants as many again', async () => {
  const { agent, rests, requests, goal } = await startGoal([], { maxRounds: 2 })
  await rests('paused')
  expect([requests.length, goal().note]).toEqual([2, 'The round cap was reached.'])
  agent.send({ type: 'goal.resume' })
  await rests('paused')
  expect(requests).toHaveLength(4)
})

test('it can be completed in its last round', async () => {
  const { rests, requests } = await startGoal([report()], { maxRounds: 1 })
  await rests('completed')
  expect(requests).toHaveLength(2)
})

test('a blocked goal waits through messages until it is resumed', async () => {
  const { agent, rests, say, requests } = await startGoal([report('blocked'), 'Help!', 'Thanks.', report()])
  await rests('blocked')
  await say('Here is the password')
  await rests('blocked')
  agent.send({ type: 'goal.resume' })
  await rests('completed')
  expect(requests[3].last).toContain('Round 2')
})

test.each([
  ['goal.pause', 'paused', 'ok'],
  ['goal.cancel', 'cancelled', 'ok'],
  ['cancel', 'paused', never],
])('%s opens no further round', async (type, status, reply) => {
  const interrupt = () => (agent.send({ type }), reply === never ? never() : reply)
  const { agent, rests, requests } = await startGoal([interrupt])
  await rests(status)
  expect(requests).toHaveLength(1)
})

test('a model error pauses it', async () => {
  const { rests, requests } = await startGoal([{ status: 500, message: 'down' }])
  await rests('paused')
  expect(requests).toHaveLength(1)
})

test("a person's message goes before the next round", async () => {
  const { send, rests, requests } = await startGoal([() => (send('Question'), 'ok')], {
    maxRounds: 2,
    maxSteps: 1,
  })
  await rests('paused')
  expect(requests.map(({ last }) => last.match(/Round \d|Question/)[0])).toEqual([
    'Round 1',
    'Question',
    'Round 2',
  ])
})

test('a report on a goal that was replaced meanwhile does not complete the new one', async () => {
  const replace = () => (agent.send({ type: 'goal.set', objective: 'Test it' }), report())
  const { agent, rests, requests } = await startGoal([replace], { maxRounds: 1 })
  await rests('paused')
  expect(requests.at(-1).last).toMatch(/Round 1 .*\nTest it/)
})

test("completion must pass the check, which runs in the agent's directory and environment", async () => {
  const { rests, requests } = await startGoal([report(), bash('touch shipped'), report()], {
    check: 'echo "looking for $FILE"; test -e "$FILE"',
    env: { FILE: 'shipped' },
    maxRounds: 1,
  })
  await rests('completed')
  expect(requests[1].last).toMatch(/^The goal is not complete\..*exit code: 1.*looking for shipped/s)
})

test('the check gets the credentials that the commands get', async () => {
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const name of ['PASSED_TOKEN', 'OTHER_TOKEN', 'GIT_CONFIG_KEY_0', 'GIT_CONFIG_VALUE_0'])
    vi.stubEnv(name, name)
  const check = 'echo "got $PASSED_TOKEN$OTHER_TOKEN $GIT_CONFIG_VALUE_0."; false'
  const passEnv = [
    'PASSED_TOKEN',
    ...Object.keys(process.env).filter((name) => name.startsWith('GIT_CONFIG_KEY_')),
  ]
  const onWarning = vi.fn()
  const { rests, requests } = await startGoal([report()], { check, passEnv, maxRounds: 1, onWarning })
  await rests('paused')
  expect(onWarning.mock.calls.map(([message]) => message)).toEqual([
    expect.stringMatching(/commands do not get these variables.*OTHER_TOKEN/),
  ])
  expect(requests[1].last).toContain('got [redacted] GIT_CONFIG_VALUE_0.')
})

test('a goal that is paused while its check runs stays paused', async () => {
  const { agent, rests, exists, touch, requests } = await startGoal([report()], {
    check: `touch checking; ${awaitFile('go')}`,
  })
  await eventually(() => exists('checking')).toBe(true)
  agent.send({ type: 'goal.pause' })
  touch('go')
  await rests('paused')
  expect(requests[1].last).toContain('no longer the active one')
})

test('closing the agent stops a running check', async () => {
  const { close, exists, cwd, goal } = await startGoal([report()], { check: 'touch checking; sleep 300' })
  await eventually(() => exists('checking')).toBe(true)
  await close()
  expect([processesIn(cwd), goal().status]).toEqual([[], 'active'])
})

test.each([
  ['resumed', (log) => log],
  ['forked', (log) => log.fork()],
])('a %s session remembers the goal, and waits to be told to go on', async (_, derive) => {
  const first = await startGoal(['Working.', never])
  await first.requested(2)
  first.agent.stop()
  const { agent, say, isIdle, requests, turnEnded } = await startAgent(['Hello.', report()], {
    log: derive(first.log),
  })
  expect(isIdle()).toBe(true)
  await say('Hello')
  expect([isIdle(), requests.length]).toEqual([true, 1])
  agent.send({ type: 'goal.resume' })
  await turnEnded(2)
  expect(requests[1].last).toMatch(/Round 3 .*\nShip it/)
})

test('a completed goal cannot be resumed, and a blank one is refused', async () => {
  const first = await startGoal([report()])
  await first.rests('completed')
  await first.close()
  const { agent, isIdle, news } = await startAgent([], { log: first.log })
  agent.send({ type: 'goal.resume' })
  agent.send({ type: 'goal.set', objective: ' ' })
  expect(isIdle()).toBe(true)
  expect(news).toEqual([{ type: 'refused', message: 'goal.set needs some text as its objective' }])
})
