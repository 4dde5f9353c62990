import { expect, test, vi } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { setUp } from '../../support/core.js'
import { begin, refusal, throwing, unprintable } from './support.js'

test.each([
  [{ kind: '' }, 'invalid job kind'],
  [{ kind: unprintable }, 'invalid job kind'],
  [{ label: 7 }, 'invalid job label'],
  [{ outputLimitBytes: 0 }, 'invalid outputLimitBytes'],
  [{ outputLimitBytes: 1.5 }, 'invalid outputLimitBytes'],
  [{ timeoutMs: Infinity }, 'invalid timeoutMs'],
  [{ stopTimeoutMs: -1 }, 'invalid stopTimeoutMs'],
  [{ run: undefined }, 'invalid job run'],
])('the declaration %j is refused with "%s"', (declaration, phrase) => {
  const { jobs, owner } = setUp()
  expect(() => begin(jobs, owner, declaration)).toThrow(refusal('invalid-job', phrase))
})

test.each([0, -1, NaN, Infinity, '5', undefined])('a wait of %s is refused', async (timeoutMs) => {
  const { jobs } = setUp()
  await expect(jobs.wait(begin(jobs).id, timeoutMs)).rejects.toEqual(
    refusal('invalid-argument', 'invalid wait timeout'),
  )
})

test.each([
  ['invalid owner id', (jobs) => jobs.createOwner('')],
  ['invalid scope', (jobs) => jobs.createOwner('bob', { scope: setUp().jobs.createScope() })],
  ['invalid scope', (jobs) => jobs.createScope({})],
  ['invalid listener', (jobs) => jobs.onJobDone()],
  ['invalid controller name', (jobs) => jobs.attachController()],
  ['invalid owner', (jobs) => jobs.onJobsChanged(() => {}, setUp().owner)],
  ['invalid reason', (jobs) => jobs.kill(begin(jobs).id, undefined, 9)],
])('a wrong argument is named: %s', (phrase, call) => {
  expect(() => call(setUp().jobs)).toThrow(refusal('invalid-argument', phrase))
})

test.each([
  ...[0, -1, 1.5, Infinity, 2 ** 53, '3', null].map((value) => ['maxConcurrentJobsPerOwner', value]),
  ['maxFinishedJobsPerOwner', -1],
  ['stopTimeoutMs', 0],
  ['onWarning', 'log'],
])('the option %s cannot be %s', (name, value) => {
  expect(() => createJobRegistry({ [name]: value })).toThrow(refusal('invalid-argument', `invalid ${name}`))
})

test('warnings go to the console unless onWarning is given', async () => {
  using warn = vi.spyOn(console, 'warn').mockImplementation(() => {})
  await begin(setUp({ onWarning: undefined }).jobs).fail(new Error('boom'))
  expect(warn.mock.calls).toEqual([['xstate-jobs: job bash-1: done rejected: boom']])
})

test('an onWarning that throws does not keep a job from settling', async () => {
  const { jobs } = setUp({ onWarning: throwing(new Error('logger down')) })
  await begin(jobs).fail(new Error('boom'))
  expect(jobs.get('bash-1').status).toBe('failed')
})
