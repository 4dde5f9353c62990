import { expect, test } from 'vitest'
import { setUpState } from '../../producers/shell/persistent-support.js'
import { person } from './person.js'

const web = (word, more = {}) => ({ command: `echo ${word}; sleep 600`, name: 'web', ready: word, ...more })

test('a name means the live job, or else the last to finish, and is refused if several hosts run one', async () => {
  const { run, agent } = person()
  const [one, other] = await Promise.all([agent(), agent()])
  await one.call('bash', web('first'))
  await one.call('job_kill', { job_id: 'web' })
  await one.call('bash', web('second'))
  expect((await run('logs', 'web')).stdout).toBe('second')
  expect(JSON.parse((await run('ps', '--json')).stdout)).toMatchObject({ id: 'bash-2', name: 'web' })
  expect((await run('kill', 'web')).exitCode).toBe(0)
  expect((await run('logs', 'web')).stdout).toBe('second')
  await Promise.all([one, other].map((host) => host.call('bash', web('third'))))
  expect(await run('kill', 'web')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('2 jobs are called web; name one by its REF'),
  })
})

test('a name outlives its host, and the next host refuses to restart the job', async () => {
  const { run, agent } = person()
  const { state } = setUpState()
  const first = await agent('--state', state)
  await first.call('bash', web('up', { persist: true }))
  first.child.kill('SIGKILL')
  await first.exited
  expect((await run('logs', 'web')).stdout).toBe('up')
  const second = await agent('--state', state)
  expect(await second.text('job_restart', { job_id: 'web' })).toContain('Nothing was stopped')
  expect(await second.text('job_kill', { job_id: 'web' })).toContain('requested cancellation')
})
