import { JobRegistry } from '@deepseek-ai/dsh-jobs'
import * as toolJobs from '@deepseek-ai/dsh-tool-jobs'
import { expect, test } from 'vitest'
import Plugin from 'xstate-jobs/dsh'
import { flush, handJob } from '../../../support/core.js'
import { load, textOf } from './loaded.js'

/** It ends as soon as it is cancelled. */
function politeJob(owner, hooks = {}) {
  const cancel = (reason) => void (work.cancels.push(reason), work.settle({ status: 'killed' }))
  const work = handJob({ owner, hooks: { cancel, ...hooks } })
  return work
}

test('the loader serves ctx.jobs from the default export, a JobRegistry of dsh', async () => {
  const { jobs, logged } = await load()
  expect(jobs).toBeInstanceOf(Plugin)
  expect(jobs).toBeInstanceOf(JobRegistry)
  expect(jobs.inspectorUrl).toBeUndefined()
  expect(logged).toEqual([])
})

test("dsh's tools list, read, wait for and kill jobs, and need no notice afterwards", async () => {
  const { jobs, call, addAgent, logged } = await load()
  const { agent } = addAgent('ann')
  const unread = ['compiling\n']
  const build = politeJob(agent, { readOutput: () => unread.splice(0).join('') })
  const server = politeJob(agent)
  jobs.start(build.job)
  jobs.start(server.job)

  expect(await call(agent, 'job_list')).toMatch(/^bash-1 .*running.*\nbash-2 .*running/)
  expect(await call(agent, 'job_output', { job_id: 'bash-1' })).toBe('compiling\n[status: running]')
  const waited = call(agent, 'job_output', { job_id: 'bash-1', wait: true })
  await flush()
  unread.push('built\n')
  await build.settle({ status: 'completed', detail: 'exit code: 0' })
  expect(await waited).toBe('built\n[status: completed, exit code: 0]')
  await call(agent, 'job_kill', { job_id: 'bash-2', reason: 'enough' })
  await flush()

  expect(server.cancels).toEqual(['enough'])
  expect(jobs.get('bash-2', agent).status).toBe('killed')
  expect([agent.inbox, logged]).toEqual([[], []])
})

test('an ending that nobody collected reaches its agent once, and no other agent', async () => {
  const { jobs, addAgent } = await load()
  const [ann, bob] = [addAgent('ann').agent, addAgent('bob').agent]
  const work = politeJob(ann)
  jobs.start(work.job)
  await work.settle()
  expect(ann.inbox.map(textOf)).toEqual([expect.stringMatching(/bash-1.*completed/)])
  expect(bob.inbox).toEqual([])
})

test('access goes by session id, for the earlier instance of an agent and the later', async () => {
  const { jobs, call, addAgent } = await load()
  const first = addAgent('ann')
  jobs.start(politeJob(first.agent).job)
  first.unregister()
  const second = addAgent('ann')
  expect(jobs.get('bash-1', second.agent).ownerSession).toBe('ann')
  jobs.start(politeJob(second.agent).job)

  const { agent: bob } = addAgent('bob')
  for (const tool of ['job_output', 'job_kill']) {
    expect(await call(bob, tool, { job_id: 'bash-1' })).toContain('belongs to another session')
  }
  expect([jobs.list(bob), jobs.list()]).toEqual([[], []])
  expect(jobs.list(first.agent).map(({ id }) => id)).toEqual(['bash-1', 'bash-2'])
  await second.dispose()
  expect(jobs.list(first.agent)).toMatchObject([{ id: 'bash-1', status: 'running' }])
})

test("an agent's scope cancels its jobs, waits for them and leaves no record, owner or notice", async () => {
  const { jobs, addAgent } = await load()
  const ann = addAgent('ann')
  const work = handJob({ owner: ann.agent })
  jobs.start(work.job)
  let gone = false
  const leaving = ann.dispose().then(() => (gone = true))
  await flush()
  expect([work.cancels, gone]).toEqual([['owner disposed'], false])

  await work.settle({ status: 'killed' })
  await leaving
  await flush()
  expect([jobs.list(ann.agent), jobs.registry.owners(), ann.agent.inbox]).toEqual([[], [], []])
})

test('a start is refused, and not run, for an agent that is not the registered instance', async () => {
  const { jobs, addAgent } = await load()
  const { agent } = addAgent('ann')
  const run = () => expect.unreachable()
  expect(() => jobs.start({ ...politeJob({ ...agent }).job, run })).toThrow(
    'is not the registered agent instance',
  )
  expect(jobs.start(politeJob(agent).job)).toBe('bash-1')
})

test('without the agent registry, an owned start says which row to add', async () => {
  const { ctx, jobs } = await load({ agents: false })
  expect(() => jobs.start(politeJob({ id: 'ann', ctx }).job)).toThrow('add @deepseek-ai/dsh-agent')
})

test('tools in a scope serve the agents that are under it at the moment', async () => {
  const { jobs, addAgent, addScope } = await load({ tools: false })
  const [equipped, bare] = [addScope(), addScope()]
  await equipped.ctx.plugin(toolJobs)
  const team = addScope(bare)
  const { agent } = addAgent('ann', team)
  const [heard, unheard] = [politeJob(agent), politeJob(agent)]
  expect(() => jobs.start(heard.job)).toThrow('no job controller serves this agent')

  team.moveUnder(equipped)
  jobs.start(heard.job)
  jobs.start(unheard.job)
  await heard.settle()
  team.moveUnder(bare)
  await unheard.settle()
  expect(agent.inbox.map(textOf)).toEqual([expect.stringContaining('bash-1')])
})

test('registrations go with the fiber that made them, and its jobs stay', async () => {
  const { ctx, jobs, addAgent, unload } = await load()
  const { agent } = addAgent('ann')
  const work = politeJob(agent)
  let changes = 0
  const producer = await ctx.inject(['jobs'], (own) => {
    own.jobs.onJobsChanged(() => changes++)
    own.jobs.start(work.job)
  })
  await producer.dispose()
  await unload('tool-jobs')

  expect(() => jobs.start(politeJob(agent).job)).toThrow('add @deepseek-ai/dsh-tool-jobs')
  expect(jobs.get('bash-1', agent).status).toBe('running')
  await work.settle()
  expect([changes, agent.inbox]).toEqual([1, []])
})

test('unloading the plugin stops owned and unowned jobs without a notice', async () => {
  const harness = await load()
  const { agent } = harness.addAgent('ann')
  const all = [politeJob(agent), politeJob(undefined)]
  for (const { job } of all) harness.jobs.start(job)
  await harness.unload('jobs')
  expect(all.flatMap(({ cancels }) => cancels)).toEqual(['jobs service disposed', 'jobs service disposed'])
  expect([harness.jobs, agent.inbox, harness.logged]).toEqual([undefined, [], []])
})

test('warnings go to ctx.logger', async () => {
  const { jobs, logged } = await load()
  const work = politeJob(undefined)
  jobs.start(work.job)
  await work.fail(new Error('100%s broken'))
  expect(logged).toEqual([expect.stringMatching(/^warn .*bash-1.*100%s broken/)])
})
