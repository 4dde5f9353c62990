import { expect, test, vi } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { eventually } from '../../../support/processes.js'
import { bash, call, never } from './model.js'
import { background, gate, startAgent, toolOf } from './support.js'

const fail = () => {
  throw new Error('it broke')
}
const yes = () => true
const guardedBy = (guard) => ({
  approve: yes,
  plugins: [{ name: 'rules', setup: (add) => add.guard(guard) }],
})

async function attempt(options) {
  const { say, exists, requests } = await startAgent([bash('touch made')], { policy: undefined, ...options })
  await say('Go')
  return { ran: exists('made'), result: requests[1].last }
}

test.each([
  ['approve says yes', { approve: yes }],
  ['approve says yes later', { approve: async () => true }],
  ['the policy allows it', { policy: { bash: 'allow' }, approve: fail }],
  ['a policy function allows it', { policy: async ({ input }) => input.command === 'touch made' && 'allow' }],
  ["'*' allows it", { policy: { '*': 'allow' } }],
  ["its own verdict overrules '*'", { policy: { '*': 'deny', bash: 'allow' } }],
  ['no guard objects', { approve: yes, guards: [() => {}, () => null, yes] }],
])('a command runs when %s', async (_, options) => {
  expect(await attempt(options)).toMatchObject({ ran: true })
})

test.each([
  ['there is no approve', {}, 'nobody to ask'],
  ['approve says no', { approve: () => false }, 'not approved'],
  ['approve gives some text', { approve: () => 'no' }, 'not approved'],
  ['approve throws', { approve: fail }, 'it broke'],
  ['approve rejects', { approve: async () => fail() }, 'it broke'],
  ['the policy denies it', { policy: { bash: 'deny' }, approve: yes }, 'policy'],
  ["'*' denies it", { policy: { '*': 'deny', job_list: 'allow' }, approve: yes }, 'policy'],
  ['the policy has no verdict', { policy: () => undefined }, 'nobody to ask'],
  ['the policy throws', { policy: fail, approve: yes }, 'it broke'],
  ['the policy gives no verdict that exists', { policy: yes, approve: yes }, 'allow, deny, ask'],
  ['a guard gives a reason', { approve: yes, guards: [yes, async () => 'Not here.'] }, 'Not here.'],
  ['a guard gives false', { policy: { bash: 'allow' }, guards: [() => false] }, 'guard refused'],
  ['a guard gives an error', { approve: yes, guards: [() => new Error('Not here.')] }, 'Not here.'],
  [
    'a guard gives an object',
    { approve: yes, guards: [() => ({ allow: false })] },
    'invalid answer of a guard',
  ],
  ['a guard gives a number', { approve: yes, guards: [() => 0] }, 'invalid answer of a guard'],
  ["a plugin's guard gives an error", guardedBy(async () => new Error('Not here.')), 'Not here.'],
  ["a plugin's guard gives an object", guardedBy(() => ({ deny: true })), 'invalid answer of a guard'],
  ['a guard throws', { approve: yes, guards: [fail] }, 'it broke'],
  ['only a guard says yes', { approve: () => false, guards: [yes] }, 'not approved'],
])('a command is denied, and the model is told why, when %s', async (_, options, why) => {
  const { ran, result } = await attempt(options)
  expect(ran).toBe(false)
  expect(result).toMatch(/^The call was denied, and did not run\. /)
  expect(result).toContain(why)
})

test('the policy, the person and the guards see the same call, in that order', async () => {
  const seen = []
  const see = (who, answer) => (call) => (seen.push([who, call]), answer)
  await attempt({
    id: 'alice',
    policy: see('policy', 'ask'),
    approve: see('person', true),
    guards: [see('guard')],
  })
  const call = { id: 'call_1', name: 'bash', input: { command: 'touch made' }, agentId: 'alice' }
  expect(seen).toMatchObject(['policy', 'person', 'guard'].map((who) => [who, call]))
})

test('by default only what runs commands asks, and what says that it needs approval', async () => {
  const tools = {
    plain: toolOf(yes),
    runs: toolOf(yes, { effect: 'runs' }),
    careful: toolOf(yes, { needsApproval: true }),
    picky: toolOf(yes, { needsApproval: ({ name }) => name === 'risky' }),
  }
  const calls = [
    ...['job_list', 'plain', 'runs', 'careful', 'picky'].map((name) => call(name)),
    call('picky', { name: 'risky' }),
    call('job_kill', { job_id: 'bash-1' }),
    call('job_input', { job_id: 'bash-1', text: 'ls\n' }),
    call('bash', { wrong: 'arguments' }),
  ]
  const approve = vi.fn(() => false)
  const { say } = await startAgent([calls], { policy: undefined, tools, approve })
  await say('Go')
  expect(approve.mock.calls.map(([{ name }]) => name)).toEqual(['runs', 'careful', 'picky', 'job_input'])
})

test('a person is asked one question at a time', async () => {
  const first = gate()
  const approve = vi.fn(() => first.opened)
  const { say, told, requests } = await startAgent([[call('job_list'), call('job_list')]], {
    policy: () => 'ask',
    approve,
  })
  const turn = say('Go')
  await eventually(() => told('call.started')).toHaveLength(2)
  expect(approve).toHaveBeenCalledTimes(1)
  first.open(true)
  await turn
  expect(approve).toHaveBeenCalledTimes(2)
  expect(requests[1].results).toEqual(Array(2).fill('(no background jobs)'))
})

test('a cancel withdraws the question, and the next one is asked although it was never answered', async () => {
  const approve = vi.fn(yes).mockImplementationOnce(never)
  const { agent, say, exists } = await startAgent([bash('touch first'), bash('touch second')], {
    policy: undefined,
    approve,
  })
  const turn = say('Go')
  await eventually(() => approve.mock.calls).toHaveLength(1)
  agent.send({ type: 'cancel' })
  expect(await turn).toMatchObject({ reason: 'cancelled' })
  expect(approve.mock.calls[0][0].signal.aborted).toBe(true)
  await say('Again')
  expect([exists('first'), exists('second')]).toEqual([false, true])
})

test("job_kill asks about a job that is not the agent's own, however its id is written", async () => {
  const approve = vi.fn(() => false)
  const spellings = [{ job_id: 'bash-1' }, { job_id: ' "bash-1"' }, { id: 'bash-1' }, { job_id: 'BASH_1' }]
  const kills = [...spellings, { job_id: 'bash-2' }].map((input) => call('job_kill', input))
  const { say, jobs, jobsEnded } = await startAgent([[background('sleep 300'), ...kills]], { approve })
  jobs.attachController('host')
  const hosts = jobs.start(shellJob({ command: 'sleep 300' }))
  await say('Go')
  await jobsEnded(1)
  expect(jobs.get(hosts).status).toBe('running')
  expect(approve.mock.calls[0][0]).toMatchObject({ name: 'job_kill', input: { job_id: 'bash-1' } })
  expect(jobs.get('bash-2', jobs.owners()[0]).status).toBe('killed')
})
