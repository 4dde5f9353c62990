// format-1/ is a state folder that the first release wrote, less a named pipe, which Git cannot hold. Every later
// version must read it. Never write it again: add a folder for the next format.
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { visitStateFolder } from '../../../../adapters/stores/sqlite/visitor.js'
import { collect } from '../../../actors/output/support.js'
import { host, outliving } from '../../../actors/registry/store-support.js'
import { begin, refusal } from '../../../actors/registry/support.js'
import { awaitFile, patienceMs } from '../../../support/processes.js'
import { setUpState } from '../../producers/shell/persistent-support.js'
import { firstReleaseFolder, outputBytesIn } from './support.js'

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
  const folder = firstReleaseFolder()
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
  const folder = firstReleaseFolder()
  rmSync(`${folder}/jobs/9/run/outcome.json`)
  writeFileSync(`${folder}/jobs/9/run/outcome.json.new`, '')
  const { jobs, owner } = host(folder, { producers: [outliving()] })
  expect((await jobs.wait('bash-7', 1000, owner)).detail).toMatch(/^lost: the disk was full/)
})

test('a command that is running in a folder of format 1 goes on through the migration', async () => {
  const { state, cwd, touch } = setUpState()
  firstReleaseFolder(state)
  const folder = `${state}/jobs/9/run`
  rmSync(folder, { recursive: true })
  const command = `echo before; ${awaitFile('go')}; echo after; exit 5`
  const { persistence } = shellJob({ command, cwd, persist: true }).run({ folder })
  persistence.commit()
  persistence.detach()
  const { jobs, owner } = host(state, { producers: [outliving()] })
  await jobs.watch('bash-7', patienceMs, owner, { pattern: 'before' })
  touch('go')
  expect((await jobs.wait('bash-7', patienceMs, owner)).detail).toBe('exit code: 5')
  expect(jobs.read('bash-7', owner).text).toBe('before\nafter\n')
})

test('the output in a folder of format 1 counts towards the bound', async () => {
  const folder = firstReleaseFolder()
  writeFileSync(`${folder}/jobs/1/output/112.log`, 'x'.repeat(500_000))
  const { jobs, owner } = host(folder, { producers: [outliving()], maxTotalLogBytes: 200_000 })
  await begin(jobs, owner).settle()
  expect(outputBytesIn(folder)).toBeLessThan(200_000)
})

test('a folder of format 1 is not migrated by a visitor, or if it is damaged', () => {
  const folder = firstReleaseFolder()
  const before = readFileSync(`${folder}/jobs.db`)
  expect(() => visitStateFolder(folder)).toThrow('the next host to open it will upgrade')
  expect(readFileSync(`${folder}/jobs.db`).equals(before)).toBe(true)

  const broken = Buffer.from(before.toString('latin1').replaceAll('it broke', 'it"broke'), 'latin1')
  writeFileSync(`${folder}/jobs.db`, broken)
  expect(() => openSqliteStore(folder)).toThrow(refusal('storage-failed', 'is corrupt'))
  expect(readFileSync(`${folder}/jobs.db`).equals(broken)).toBe(true)
})
