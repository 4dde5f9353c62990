import { expect, test, vi } from 'vitest'
import { call } from './model.js'
import { startAgent } from './support.js'

const input = { command: 'sleep 300', name: 'web', env: { MODE: 'dev' } }

async function restart(options, job_id = 'web') {
  const script = [call('bash', input), call('job_restart', { job_id })]
  const { say, jobs, requests } = await startAgent(script, { policy: undefined, ...options })
  await say('Go')
  return { statuses: jobs.list(jobs.owners()[0]).map(({ status }) => status), result: requests[2].last }
}

/** Answers the first question about `bash` in one way, and later ones in another. */
function forBash(first, later) {
  let asked = 0
  return (asking) =>
    asking.name === 'bash' && asking.input.command === input.command && asked++ > 0 ? later : first
}

test('the person is asked about a restart with the command and arguments of its job', async () => {
  const approve = vi.fn(() => true)
  expect((await restart({ approve })).statuses).toEqual(['killed', 'running'])
  expect(approve.mock.calls.map(([{ name, input }]) => [name, input])).toEqual([
    ['bash', input],
    ['bash', input],
  ])
})

test('a policy that allows bash allows a restart', async () => {
  expect((await restart({ policy: { bash: 'allow' } })).statuses).toEqual(['killed', 'running'])
})

test.for([
  ['the person', () => ({ approve: forBash(true, false) })],
  [
    'the person, though job_restart is allowed',
    () => ({ policy: { job_restart: 'allow' }, approve: forBash(true, false) }),
  ],
  ['the policy for bash', () => ({ policy: forBash('allow', 'deny') })],
  ['the policy for job_restart', () => ({ policy: ({ name }) => (name === 'bash' ? 'allow' : 'deny') })],
  ['a guard for bash', () => ({ policy: { bash: 'allow' }, guards: [forBash(true, 'No.')] })],
  ['a guard for job_restart', () => ({ policy: { bash: 'allow' }, guards: [({ name }) => name === 'bash'] })],
])('a restart that is denied by %s leaves the job running', async ([, options]) => {
  const { statuses, result } = await restart(options())
  expect([statuses, JSON.stringify(result)]).toEqual([['running'], expect.stringContaining('was denied')])
})

test('nobody is asked about the restart of an unknown job', async () => {
  const approve = vi.fn(() => true)
  expect(JSON.stringify((await restart({ approve }, 'api')).result)).toContain('unknown job api')
  expect(approve).toHaveBeenCalledOnce()
})
