import { expect, test } from 'vitest'
import { setUp } from '../../support/core.js'
import { begin, refusal } from './support.js'

test('a scope whose parent is a function is served by its parent of the moment', async () => {
  const { jobs, detach } = setUp()
  detach()
  const [first, second] = [jobs.createScope(), jobs.createScope()]
  const heard = []
  first.attachController('tools')
  first.onJobDone(() => heard.push('first'))
  second.onJobDone(() => heard.push('second'))
  let parent = first
  const owner = jobs.createOwner('bob', { scope: jobs.createScope(() => parent) })
  const { settle } = begin(jobs, owner)
  parent = second
  await settle()
  expect(heard).toEqual(['second'])
  expect(() => begin(jobs, owner)).toThrow(refusal('no-controller'))
})

test('in a cycle of parents each scope serves once, after the registry', async () => {
  const { jobs } = setUp()
  const inner = jobs.createScope(() => outer)
  const outer = jobs.createScope(inner)
  const heard = []
  for (const [name, scope] of Object.entries({ inner, outer, jobs })) scope.onJobDone(() => heard.push(name))
  await begin(jobs, jobs.createOwner('bob', { scope: inner })).settle()
  expect(heard).toEqual(['jobs', 'outer', 'inner'])
})

test.for([
  ['throws', () => JSON.parse('{')],
  ['returns no scope', () => ({})],
])('a parent function that %s costs a warning, and the registry still serves', async ([, parent]) => {
  const { jobs, warnings } = setUp()
  const heard = []
  jobs.onJobDone(({ status }) => heard.push(status))
  await begin(jobs, jobs.createOwner('bob', { scope: jobs.createScope(parent) })).settle()
  expect(heard).toEqual(['completed'])
  expect(warnings[0]).toContain("a scope's parent function")
})
