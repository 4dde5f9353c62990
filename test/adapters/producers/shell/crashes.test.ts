import { fileURLToPath } from 'node:url'
import { execa } from 'execa'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { visitStateFolder } from '../../../../adapters/stores/sqlite/visitor.js'
import { propertySettings, propertyTimeoutMs } from '../../../../model-tests/settings.js'
import { hasProc } from '../../../support/processes.js'
import { setUpState } from './persistent-support.js'

const fixture = fileURLToPath(new URL('crashes.fixture.mjs', import.meta.url))
const moment = (fromRestore, max) =>
  fc.record({
    fromRestore: fc.constant(fromRestore),
    atEvent: fc.integer({ min: 1, max }),
    lateMs: fc.constantFrom(0, 0, 0, 0.1, 0.5, 2),
  })
const anyMoment = fc.oneof({ arbitrary: moment(false, 36), weight: 6 }, moment(true, 4))
// A small sample of counts may miss these kinds, which are rare or come in varying order.
const aimed = ['commit', 'output', 'ending'].map((only) => ({ only, atEvent: 1 }))
const moments = [...aimed, ...fc.sample(fc.noBias(anyMoment), propertySettings(22))]
const repeated = (values) => values.filter((value, index) => values.indexOf(value) !== index)

test.runIf(hasProc)(
  'over SIGKILLs of the host at every kind of moment, every id is found, none is reused, nothing runs twice and nothing is left',
  { timeout: propertyTimeoutMs },
  async () => {
    // A folder for each 25 hosts.
    const struck = []
    for (let first = 0; first < moments.length; first += 25)
      struck.push(...(await crashAndCheck(moments.slice(first, first + 25))))
    expect(new Set(struck)).toEqual(
      new Set(['add', 'commit', 'ending', 'output', 'reattach', 'run', 'update']),
    )
  },
)

test.runIf(hasProc)(
  'the same holds when three hosts at a time are killed, beside one that stays',
  { timeout: propertyTimeoutMs },
  async () => {
    const plan = fc.sample(fc.noBias(anyMoment), propertySettings(9))
    for (let first = 0; first < plan.length; first += 24)
      await crashAndCheck(plan.slice(first, first + 24), 3)
  },
)

/** Gives the kinds of event at which hosts died. */
async function crashAndCheck(plan, together = 1) {
  const { state, cwd, open, textOf, allGone } = setUpState()
  const facts = []
  const staying = together > 1 && open()
  const rounds = plan.entries()
  const oneAfterAnother = async () => {
    for (const [round, when] of rounds) {
      const orders = JSON.stringify({ state, cwd, round, ...when })
      const host = await execa(process.execPath, [fixture, orders], { reject: false, lines: true })
      expect([host.signal, host.stderr], orders).toEqual(['SIGKILL', []])
      facts.push(...host.stdout.map((line) => JSON.parse(line)))
    }
  }
  await Promise.all(Array.from({ length: together }, oneAfterAnother))

  const { jobs, owner, settled, warnings } = open()
  expect(unheldOwnersIn(state)).toEqual([])
  if (staying) expect([staying.jobs.list(staying.owner), staying.warnings]).toEqual([[], []])
  facts.push(...(jobs.openNotices(owner).take() ?? []).map(({ id }) => ({ notice: id })))
  const records = new Map()
  for (const { id, label } of jobs.list(owner)) {
    if (label.startsWith('endless')) jobs.kill(id, owner)
    records.set(id, await settled(id))
  }
  await allGone()

  const handedOut = facts.filter(({ id }) => id)
  const runs = textOf('runs').trim().split('\n')
  expect(handedOut.length).toBeGreaterThan(plan.length)
  expect(repeated(handedOut.map(({ id }) => id))).toEqual([])
  expect(repeated(runs)).toEqual([])
  expect(repeated(facts.flatMap(({ notice }) => notice ?? []))).toEqual([])
  expect([...records.values()].map(({ label }) => label)).toEqual(expect.arrayContaining(runs))
  for (const { id, label } of handedOut) {
    const outlived = { status: 'completed', detail: 'exit code: 3', text: `${label}\nmore\n` }
    expect(records.get(id)).toMatchObject({ label, ...(label.startsWith('persistent') && outlived) })
  }
  for (const { label, text, finishedAt } of records.values()) {
    expect(finishedAt, label).toBeDefined()
    expect(`${label}\nmore\n`.slice(0, text.length)).toBe(text)
  }
  expect(warnings).toEqual([])
  return facts.flatMap((fact) => fact.moment ?? [])
}

function unheldOwnersIn(state) {
  const visitor = visitStateFolder(state)
  const ownerIds = visitor.ownerIds()
  visitor.close()
  return ownerIds
}
