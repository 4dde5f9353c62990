import { expect, onTestFinished, test, vi } from 'vitest'
import { startAgent } from './support.js'

test('an agent tells the person and the model which variables it withholds, and never a value', async () => {
  onTestFinished(() => void vi.unstubAllEnvs())
  vi.stubEnv('DATABASE_URL', 'postgres://app:hunter2hunter2@localhost/app')
  vi.stubEnv('PASSED_TOKEN', 'a-token-that-is-passed')
  const onWarning = vi.fn()
  const { say, requests } = await startAgent([], { onWarning, passEnv: ['PASSED_TOKEN'] })
  await say('Go')

  expect(onWarning.mock.calls.map(([warning]) => String(warning))).toEqual([
    expect.stringMatching(/look like credentials: DATABASE_URL; the option passEnv passes one on$/),
  ])
  const request = JSON.stringify(requests[0].body)
  expect(request).toContain('unless the user passes them on: DATABASE_URL.')
  expect(request).not.toContain('hunter2')
})
