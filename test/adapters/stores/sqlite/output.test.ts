import { readFileSync, rmSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { host, stateFolder, streaming } from '../../../actors/registry/store-support.js'
import { begin, refusal } from '../../../actors/registry/support.js'
import { setUp } from '../../../support/core.js'
import { filesUnder } from '../../producers/shell/persistent-support.js'
import { outputBytesIn } from './support.js'

const half = 'passed\n'.repeat(70_000)
const whole = `first\n${half}FAIL\n${half}last\n`

function bounded(folder, maxTotalLogBytes) {
  const store = openSqliteStore(folder, { maxTotalLogBytes })
  onTestFinished(() => store.close())
  return setUp({ store })
}

async function finish(world, text, { reported = true, owner = world.owner } = {}) {
  const { id, log, settle } = streaming({ ...world, owner })
  log.write(text)
  await settle()
  if (reported) world.jobs.acknowledge(id, owner)
  return id
}

test('one bound holds across hosts, at which reported logs give way first, and say so', async () => {
  const [folder, bound] = [stateFolder(), 3_500_000]
  const first = bounded(folder, bound)
  for (const reported of [false, true, true]) await finish(first, whole, { reported })
  await first.jobs.dispose()

  for (const expected of [['bash-2'], ['bash-2', 'bash-3'], ['bash-1', 'bash-2', 'bash-3']]) {
    const world = bounded(folder, bound)
    const { jobs, owner, warnings } = world
    await finish(world, whole, { reported: false })
    const searches = await Promise.all(jobs.list(owner).map(({ id }) => jobs.filter(id, 'FAIL', owner)))
    expect(searches.flatMap(({ lines, snapshot }) => (lines.length > 0 ? [] : [snapshot.id]))).toEqual(
      expected,
    )
    expect(jobs.peek('bash-2', owner).text).toMatch(
      /^first\n[^]*\nlast\n\[bytes 32768 to 881712 are gone: removed to make room for newer output .*\]\n$/,
    )
    expect(outputBytesIn(folder)).toBeLessThanOrEqual(bound)
    expect(warnings).toEqual([])
    await jobs.dispose()
  }
})

test('the bound takes in small logs and owners that never come back, and spares a live job', async () => {
  const folder = stateFolder()
  const first = bounded(folder, 250_000)
  const bob = first.jobs.createOwner('bob')
  for (const letter of 'ab') await finish(first, letter.repeat(100_000), { owner: bob })
  await first.jobs.dispose()

  const second = bounded(folder, 250_000)
  const { log } = streaming(second)
  log.write('c'.repeat(100_000))
  expect(outputBytesIn(folder)).toBe(200_000)
  log.write('c'.repeat(200_000))
  expect(outputBytesIn(folder)).toBe(300_000)
  expect(second.jobs.read('bash-1', second.jobs.createOwner('bob')).text).toContain(
    'bytes 0 to 100000 are gone: removed to make room',
  )
})

test("the bound holds over hosts that are live together, and one's log gives way to another's", async () => {
  const [folder, bound] = [stateFolder(), 2_500_000]
  const [first, second] = [bounded(folder, bound), bounded(folder, bound)]
  const old = await finish(first, whole)
  streaming(first).log.write(whole)
  expect(first.jobs.peek(old, first.owner).text).toContain('FAIL')
  await finish(second, whole)
  expect(outputBytesIn(folder)).toBeLessThanOrEqual(bound)
  expect(first.jobs.peek('bash-2', first.owner).text).toContain('FAIL')
  expect(second.jobs.peek('bash-3', second.owner).text).toContain('FAIL')
})

test('the log of a job that died with its host gives way, even if its owner never comes back', async () => {
  const first = host()
  streaming({ ...first, owner: first.jobs.createOwner('bob') }).log.write(whole)
  const second = first.crash({ maxTotalLogBytes: 500_000 })
  await finish(second, 'short')
  expect(outputBytesIn(second.folder)).toBeLessThan(500_000)
})

test('a bad bound is refused', () => {
  expect(() => openSqliteStore(stateFolder(), { maxTotalLogBytes: 0 })).toThrow(
    refusal('invalid-argument', 'maxTotalLogBytes'),
  )
})

test('output that went with a deleted folder says so', async () => {
  const first = host()
  const id = await finish(first, 'text\n')
  const { jobs, owner, folder } = await first.restart()
  rmSync(folder, { recursive: true })
  expect(jobs.peek(id, owner).text).toContain(`are gone: the state folder ${folder} was deleted`)
})

test("a credential in any producer's label never reaches the folder", async () => {
  const first = host()
  const label = 'curl -H "Authorization: Bearer abcdef0123456789" localhost'
  await begin(first.jobs, first.owner, { kind: 'subagent', label }).settle()
  const files = filesUnder(first.folder)
  expect(files.filter((file) => readFileSync(file, 'latin1').includes('abcdef0123456789'))).toEqual([])
  const { jobs, owner } = await first.restart()
  expect(jobs.list(owner)[0].label).toMatch(/^curl -H "Authorization: .*\[redacted\]" localhost$/)
})
