// The core beside @deepseek-ai/dsh-jobs-local. Usage: npm run bench [-- ROUNDS]
import { fileURLToPath } from 'node:url'
import { execa } from 'execa'
import { contenders } from './contenders.js'
import { median, printHeader, printRow } from './measure.js'

const rounds = Number(process.argv[2] ?? 3)
const program = fileURLToPath(new URL('scenarios.js', import.meta.url))
const measure = async (...args) =>
  JSON.parse((await execa(process.execPath, ['--expose-gc', program, ...args])).stdout)

const faster = (times) => ({
  unit: 'µs',
  target: `${times}× as fast`,
  met: (ours, dsh) => dsh / ours >= times,
})
const smaller = (share) => ({
  unit: 'B',
  target: `at most ${share}×`,
  met: (ours, dsh) => ours / dsh <= share,
})
const rows = {
  cycle: ['start to settled, no records', faster(1)],
  cycleAmongRecords: ['start to settled, 50,000 records', faster(8)],
  list: ['list, one owner among 1,000', faster(20)],
  dispose: ['dispose, 1,000 owners of 10 live jobs', faster(2)],
  finishedMemory: ['memory of a finished job', smaller(0.5)],
  liveMemory: ['memory of a live job', smaller(2.5)],
}

printHeader(`CPU time and heap beside dsh, medians of ${rounds} rounds`)
const samples = []
for (let round = 0; round < rounds; round++) {
  // Filling dsh with records takes minutes, and the gap there is too wide to need a median.
  for (const scenario of ['empty', 'live', ...(round === 0 ? ['records'] : [])]) {
    for (const who of Object.keys(contenders)) samples.push({ who, ...(await measure(scenario, who)) })
    samples.push({ who: 'large', ...(await measure(scenario, 'core', '10')) })
  }
}

for (const [figure, [title, { unit, target, met }]] of Object.entries(rows)) {
  const costOf = (who) =>
    median(samples.flatMap((sample) => (sample.who === who ? (sample[figure] ?? []) : [])))
  const costs = Object.fromEntries(Object.keys(contenders).map((who) => [who, costOf(who)]))
  const large = costOf('large')
  console.log(title)
  for (const [who, cost] of Object.entries(costs)) {
    const ratio =
      unit === 'B'
        ? `${(cost / costs.dsh).toFixed(2)}× dsh's`
        : `${(costs.dsh / cost).toFixed(2)}× as fast as dsh`
    printRow(
      `  ${who}`,
      `${cost.toFixed(1)} ${unit}, ${ratio}`,
      who === 'core' && target,
      met(cost, costs.dsh),
    )
  }
  const growth = large / costs.core
  printRow(
    '  core, ten times the size',
    `${large.toFixed(1)} ${unit}, ${growth.toFixed(2)}× the cost`,
    'under 1.5×',
    growth < 1.5,
  )
}

const { grown } = await measure('leak', 'core')
printRow(
  'a million jobs through disposed owners',
  `heap grew by ${grown} B`,
  'under 1 B a job',
  grown < 1_000_000,
)
