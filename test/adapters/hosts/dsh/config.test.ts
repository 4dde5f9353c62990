import { expect, onTestFinished, test } from 'vitest'
import { startInspector } from 'xstate-jobs/inspector'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush } from '../../../support/core.js'
import { load, textOf } from './loaded.js'

test("the row's limits apply, and a key with no value means the default", async () => {
  const config = {
    maxConcurrentJobsPerOwner: 1,
    maxFinishedJobsPerOwner: 0,
    stopTimeoutMs: null,
    inspect: null,
  }
  const { jobs } = await load({ config })
  const fake = createFakeJob()
  jobs.start(fake)
  expect(() => jobs.start(createFakeJob())).toThrow('(limit: 1)')
  await fake.settle()
  expect(jobs.list()).toEqual([])
})

test.for([
  ['maxConcurrentJobsPerOwner', 0],
  ['stopTimeoutMs', '5s'],
  ['inspect', 'yes'],
])('%s: %j fails the row, and the log names the key', async ([key, value]) => {
  const { jobs, logged } = await load({ config: { [key]: value } })
  expect(jobs).toBeUndefined()
  expect(logged).toEqual([expect.stringContaining(`invalid ${key}`)])
})

test('a misspelt key is warned of', async () => {
  const { jobs, logged } = await load({ config: { inspector: true } })
  expect(jobs.list()).toEqual([])
  expect(logged).toEqual([expect.stringMatching(/^warn .*unknown config key inspector/)])
})

test("the inspector shows an agent's job, tells the agent of a person's stop, and goes with the plugin", async () => {
  const { jobs, addAgent, unload, logged } = await load({ config: { inspect: { quiet: true, port: null } } })
  const { agent } = addAgent('ann')
  const fake = createFakeJob({ owner: agent, label: 'serve' })
  jobs.start(fake)
  const url = jobs.inspectorUrl
  const shown = (await (await fetch(`${url}jobs`)).json()).jobs
  expect(shown).toMatchObject([{ id: 'bash-1', label: 'serve', status: 'running', owner: { id: 'ann' } }])
  const { events } = await (await fetch(`${url}stately`)).json()
  expect(events.map(({ name }) => name)).toEqual(expect.arrayContaining(['jobs', 'bash-1']))

  await fetch(`${url}stop?job=${shown[0].key}`, { method: 'POST' })
  await flush()
  expect(agent.inbox.map(textOf)).toEqual([expect.stringContaining('stopped by a person')])
  await unload('jobs')
  await expect(fetch(`${url}jobs`)).rejects.toThrow('fetch failed')
  expect(logged).toEqual([])
})

test("jobs still run when the inspector's port is taken", async () => {
  const other = await startInspector({ quiet: true })
  onTestFinished(other.close)
  const { jobs, logged } = await load({ config: { inspect: { port: Number(new URL(other.url).port) } } })
  expect(jobs.start(createFakeJob())).toBe('bash-1')
  expect(jobs.inspectorUrl).toBeUndefined()
  expect(logged).toEqual([expect.stringMatching(/^warn running without the inspector/)])
})

test.for([
  ['a function', (next) => next],
  ['an observer', (next) => ({ next })],
])("%s as inspect gets XState's events, and no page is served", async ([, wrap]) => {
  const actors = new Set()
  const { jobs } = await load({ config: { inspect: wrap(({ actorRef }) => actors.add(actorRef.id)) } })
  const id = jobs.start(createFakeJob())
  expect(actors).toContain(id)
  expect(jobs.inspectorUrl).toBeUndefined()
})
