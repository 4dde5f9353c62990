// format-1/ is a state folder that the first release wrote, less a named pipe, which Git cannot hold. Every later
// version must read it. Never write it again: add a folder for the next format.
import { cpSync, rmSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { collect } from '../../../actors/output/support.js'
import { host, outliving, stateFolder } from '../../../actors/registry/store-support.js'
import { begin } from '../../../actors/registry/support.js'

const job = (id, label, status, startedAt, reported, more) => ({
  id,
  kind: id.split('-')[0],
  label,
  status,
  startedAt,
  reported,
  ownerSession: 'alice',
  ...more,
})

const records = [
  job('bash-4', 'unowned', 'completed', 8000, false, { finishedAt: 8500, ownerSession: undefined }),
  job('bash-1', 'streamed', 'completed', 2000, false, {
    finishedAt: 2500,
    detail: 'exit code: 0',
    outputLimitBytes: 2000,
  }),
  job('subagent-1', 'answered', 'completed', 3500, true, { finishedAt: 4000, data: { score: [1, null] } }),
  job('bash-2', 'killed', 'killed', 5000, true, { finishedAt: 5500 }),
  job('bash-3', 'failed', 'failed', 6500, false, { finishedAt: 7000, detail: 'it broke' }),
  job('bash-5', 'live', 'failed', 11_000, false, { finishedAt: 0, detail: 'lost in a restart' }),
  job('bash-6', 'stopping', 'killed', 12_500, true, { finishedAt: 0 }),
  job('bash-7', 'persistent', 'completed', 14_000, false, {
    finishedAt: 1_798_269_306_942,
    detail: 'exit code: 3',
    data: { exitCode: 3 },
  }),
]

test('a state folder of format 1 is read whole', async () => {
  const folder = stateFolder()
  cpSync(new URL('format-1', import.meta.url), folder, { recursive: true })
  const work = outliving(() => ({}))
  const { jobs, owner, store, warnings } = host(folder, { producers: [work] })
  expect([store.ownerIds(), work.calls]).toEqual([['alice'], ['reattach 7', 'cancel']])
  work.hold.settle({ status: 'killed' })
  for (const id of ['bash-6', 'bash-7']) await jobs.watch(id, 1000, owner)
  expect(jobs.list(owner)).toEqual(records)

  const notices = jobs.openNotices(owner).take()
  expect(notices.map(({ id }) => id)).toEqual(['bash-1', 'bash-3', 'bash-5', 'bash-7'])
  expect(await collect(jobs.follow('bash-1', owner))).toBe(
    'read\nunread\n[… bytes 12 to 112 left out …]\nafter the gap\n[… bytes 126 to 131 left out …]\n',
  )
  expect(String(jobs.peekBytes('subagent-1', owner).bytes)).toBe(
    String(new TextEncoder().encode('the answer é\0')),
  )
  expect(records.map(({ id }) => jobs.read(id, owner).text)).toEqual([
    'for all',
    'unread\n[… bytes 12 to 131 left out …]\n',
    'the answer é␀',
    '',
    '',
    'so far\n',
    '',
    'with no host\n',
  ])
  const nextIds = ['bash', 'subagent'].map((kind) => begin(jobs, owner, { kind }).id)
  expect([nextIds, warnings]).toEqual([['bash-8', 'subagent-3'], []])
})

test("an ending that the first release's keeper could not write names the disk", async () => {
  const folder = stateFolder()
  cpSync(new URL('format-1', import.meta.url), folder, { recursive: true })
  rmSync(`${folder}/jobs/9/run/outcome.json`)
  writeFileSync(`${folder}/jobs/9/run/outcome.json.new`, '')
  const { jobs, owner } = host(folder, { producers: [outliving()] })
  expect((await jobs.wait('bash-7', 1000, owner)).detail).toMatch(/^lost: the disk was full/)
})
