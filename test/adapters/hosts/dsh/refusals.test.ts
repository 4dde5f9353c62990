import { expect, test } from 'vitest'
import { createFakeJob } from 'xstate-jobs/testing'
import { load } from './loaded.js'

const endless = (owner) => {
  let end
  const done = new Promise((resolve) => (end = resolve))
  return {
    kind: 'bash',
    label: 'work',
    owner,
    run: () => ({ done, cancel: () => end({ status: 'killed' }) }),
  }
}

test.for([
  ['job_output', {}],
  ['job_output', { wait: true }],
  ['job_kill', {}],
])('%s %j sends the model to job_list for an id that is unknown or not its own', async ([tool, input]) => {
  const { jobs, addAgent, call } = await load()
  const [ann, bob] = [addAgent('ann').agent, addAgent('bob').agent]
  const job_id = jobs.start(endless(ann))
  expect(await call(bob, tool, { ...input, job_id })).toMatch(
    /belongs to another session; call job_list [^;]*$/,
  )
  expect(await call(bob, tool, { ...input, job_id: 'a;b' })).toMatch(/unknown job a;b; call job_list [^;]*$/)
})

test('a wait is refused with the same advice and code', async () => {
  const { jobs } = await load()
  const message = expect.stringMatching(/^unknown job bash-9; call job_list/)
  await expect(jobs.wait('bash-9', 1)).rejects.toMatchObject({ code: 'unknown-job', message })
})

test('at the limit, the advice names the tools that free a slot', async () => {
  const { jobs, addAgent } = await load({ config: { maxConcurrentJobsPerOwner: 1 } })
  const { agent } = addAgent('ann')
  jobs.start(endless(agent))
  expect(() => jobs.start(endless(agent))).toThrow(/\(limit: 1\); .*job_kill.*job_output/)
})

test('a start on an unloaded plugin names the package to load', async () => {
  const { jobs, addAgent, unload } = await load()
  const { agent } = addAgent('ann')
  await unload('jobs')
  for (const owner of [agent, undefined]) {
    expect(() => jobs.start(createFakeJob({ owner }))).toThrow(/disposed of; load xstate-jobs\/dsh again/)
  }
})
