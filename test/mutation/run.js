// Plants each fault in a copy of the project, and sees whether the core's tests notice.
import { readFileSync, writeFileSync } from 'node:fs'
import { setPriority } from 'node:os'
import { join } from 'node:path'
import { faults } from './faults.js'
import { plant } from './plant.js'
import { createSandbox, runTests } from './sandbox.js'
import { shortfalls } from './verdict.js'

const coreTests = [
  'test/machines/',
  'test/actors/',
  'model-tests/paths/',
  'model-tests/sequences/',
  'model-tests/notices/',
  'model-tests/output.test.ts',
]

const registryTests = (...topics) => topics.map((topic) => `test/actors/registry/${topic}.test.ts`)
const likeliestTests = {
  access: registryTests('access'),
  settlement: registryTests('settling', 'killing', 'adoption'),
  ordering: registryTests('settling', 'access', 'retention'),
  charts: ['test/machines/', ...registryTests('killing')],
  admission: registryTests('starting', 'access', 'inspection'),
  retention: registryTests('retention'),
  waits: registryTests('waiting'),
  teardown: registryTests('teardown'),
  notices: registryTests('notices', 'opening-notices'),
  store: registryTests('store-writes', 'store-restart', 'store-persistence'),
  embedding: ['test/actors/embedding/'],
  output: ['test/actors/output/', ...registryTests('reading')],
}

const filters = process.argv.slice(2)
const titleOf = ({ area, name }) => `${area}: ${name}`
const unmatched = filters.find((filter) => !faults.some((fault) => titleOf(fault).includes(filter)))
if (unmatched) throw new Error(`no fault's area or name contains "${unmatched}"`)
const chosen = faults.filter(
  (fault) => filters.length === 0 || filters.some((filter) => titleOf(fault).includes(filter)),
)

// A signal would otherwise end the process without its exit listeners, and leave the copy behind.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1))

// The test processes inherit this.
setPriority(19)

const directory = await createSandbox()
for (const fault of chosen) await plant(fault, readFileSync(join(directory, fault.file), 'utf8'))
// The files of a run share one worker, so each selection has to pass by itself too.
for (const paths of [coreTests, ...new Set(chosen.map(({ area }) => likeliestTests[area]))]) {
  const { verdict, reason, output } = await runTests(directory, paths)
  if (verdict !== 'survived') throw new Error(`the tests fail with no fault planted: ${reason}\n${output}`)
}

const results = []
for (const fault of chosen) {
  const { verdict, reason = fault.file } = await tryFault(fault)
  results.push({ ...fault, verdict })
  console.log(`${verdict.padEnd(9)} ${titleOf(fault)} ← ${reason}`)
}

console.log(
  `\n${results.filter(({ verdict }) => verdict === 'caught').length} of ${results.length} faults caught`,
)
for (const reason of shortfalls(results)) {
  console.error(reason)
  process.exitCode = 1
}

async function tryFault(fault) {
  const path = join(directory, fault.file)
  const source = readFileSync(path, 'utf8')
  const likeliest = likeliestTests[fault.area]
  writeFileSync(path, await plant(fault, source))
  try {
    const first = await runTests(directory, likeliest)
    return first.verdict === 'survived' ? await runTests(directory, coreTests, likeliest) : first
  } finally {
    writeFileSync(path, source)
  }
}
