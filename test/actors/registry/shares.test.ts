import { expect, test } from 'vitest'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, setUp } from '../../support/core.js'

test('disposing of a share interrupts and awaits its own jobs, and the owner is told', async () => {
  const { jobs, owner } = setUp()
  const share = jobs.shareOwner(owner, 'it was unplugged')
  const [slow, other] = [createFakeJob({ owner: share, ignoresCancel: true }), createFakeJob({ owner })]
  const [id, otherId] = [jobs.start(slow), jobs.start(other)]
  expect(jobs.list(share)).toEqual(jobs.list(owner))

  let gone = false
  void share.dispose().then(() => (gone = true))
  await flush()
  expect([gone, slow.cancels, other.cancels]).toEqual([false, ['it was unplugged'], []])
  await slow.settle({ status: 'killed' })
  await share.dispose()
  expect(jobs.get(id, owner)).toMatchObject({ status: 'killed', reported: false })
  expect([jobs.get(otherId, owner).status, owner.signal.aborted]).toEqual(['running', false])
  expect(() => jobs.start(createFakeJob({ owner: share }))).toThrow(
    expect.objectContaining({ code: 'stale-owner' }),
  )
})

test('a share that is disposed of while its job starts still ends that job', () => {
  const { jobs, owner } = setUp()
  const share = jobs.shareOwner(owner)
  const fake = createFakeJob({ owner: share })
  jobs.start({ ...fake, run: (...given) => (void share.dispose(), fake.run(...given)) })
  expect(fake.cancels).toHaveLength(1)
})

test('a share ends with its owner, whose teardown cancels each job once', async () => {
  const { jobs, owner } = setUp()
  const share = jobs.shareOwner(owner)
  const fake = createFakeJob({ owner: share })
  jobs.start(fake)
  await Promise.all([owner.dispose(), share.dispose()])
  expect([share.signal.aborted, fake.cancels]).toEqual([true, ['owner disposed']])
})
