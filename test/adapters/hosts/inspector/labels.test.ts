import { expect, test } from 'vitest'
import { createFakeJob } from 'xstate-jobs/testing'
import { watched } from './support.js'

test("no producer's label or detail is served with a credential, even one that the cut would halve", async () => {
  const { jobs, owner, viewer } = await watched()
  const work = createFakeJob({ owner, label: 'curl -H "Authorization: Bearer made.up.value" example.com' })
  jobs.start(work)
  jobs.start(createFakeJob({ owner, label: `${'x'.repeat(1980)} https://ada:made.up.value@example.com` }))
  await work.settle({ status: 'failed', detail: 'refused TOKEN=made.up.value' })

  expect((await viewer.list())[0]).toMatchObject({
    label: 'curl -H "Authorization: Bearer [redacted]" example.com',
    detail: 'refused TOKEN=[redacted]',
  })
  const served = await Promise.all(['jobs', 'stately?since=0'].map((path) => viewer.get(path)))
  expect(JSON.stringify(served)).not.toContain('made.up')
})
