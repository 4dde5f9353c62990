import type * as FastCheck from 'fast-check'
import { loadPeer } from '../package/peers.js'
import { coverageOf, type ProducerCoverage } from './coverage.js'
import type { Experience } from './experience.js'
import { checkOptions, type ProducerCheck } from './options.js'
import { probe } from './probes.js'
import { rules } from './rules.js'
import { fixedSchedules, inputSchedules, inWords, plain, restartSchedules, schedules } from './schedule.js'
import { Search } from './search.js'
import { faults } from './tracing/resource.js'
import { withTracing } from './tracing/tracer.js'

/** Work may succeed for few of its inputs, so this many more are tried before it is said never to. */
const moreInputs = 100

/**
 * Runs a producer's job many times, with cancels, reads, input, failures and restarts at different moments, and watches
 * what the work opens. If the producer breaks a rule, this rejects with the rule, the steps that led there and a seed.
 * The work really runs, so keep it short. It needs `fast-check`, and works with any test runner or none.
 */
export async function checkProducer<Input = undefined>(
  check: ProducerCheck<Input>,
): Promise<ProducerCoverage> {
  checkOptions(check as ProducerCheck<unknown>)
  const fc = await loadPeer('checkProducer', '--save-dev fast-check', () => import('fast-check'))
  const { seed = Math.floor(Math.random() * 2 ** 31) } = check
  const search = new Search(check, fc)
  await withTracing(() => examine(search, fc, seed).finally(() => search.cleanUp()))

  if (search.failure) throw reportOf(search, seed)
  if (check.expectedOutput !== undefined) checkOutputWasSeen(search.experience)
  return coverageOf(check, search.experience, seed)
}

async function examine<Input>(search: Search<Input>, fc: typeof FastCheck, seed: number): Promise<void> {
  const { check, experience } = search
  // Each draw has a seed of its own, or they would be made from the same numbers.
  await search.explore(fixedSchedules, seed)
  if (!check.expectsFailure) await checkSuccess(search, seed + 4)
  await probe(search)
  if (experience.takesInput) await search.explore(inputSchedules, seed + 1)
  if (experience.persists && experience.storeLasts) await search.explore(restartSchedules, seed + 2)
  await search.explore(fc.sample(schedules(fc), { seed: ~seed, numRuns: check.numRuns ?? 30 }), seed + 3)
  await search.lookBack()
}

async function checkSuccess<Input>(search: Search<Input>, seed: number): Promise<void> {
  const { runs, durationMs } = search.experience
  const isSettled = () => search.failure || runs.some((run) => run.leftAlone && run.status === 'completed')
  if (durationMs === Infinity) return
  for (let more = 0; search.check.input && more < moreInputs && !isSettled(); more++) {
    await search.explore([plain('end')], seed + more)
  }
  const failed = runs.find((run) => run.leftAlone) ?? runs.find((run) => run.status === undefined)
  if (isSettled() || !failed) return
  const how = failed.status ? `It failed: ${failed.detail ?? 'no detail'}` : failed.detail
  search.failure = {
    rule: 'succeeds',
    observed: `no run completed. ${how}\nIf that is as it should be, set expectsFailure.`,
    input: failed.input,
    schedule: failed.status ? plain('end') : plain(),
  }
}

function reportOf<Input>({ check, fc, failure, stoppedBecause }: Search<Input>, seed: number): Error {
  const { rule, observed, cause, input, schedule } = failure!
  const report = [
    `The producer broke a rule: ${rules[rule]}.`,
    `Observed: ${observed}`,
    ...(schedule.fault && !schedule.target
      ? [`${faults[schedule.fault.how].advice}. Then release the rest, and end as failed or try again.`]
      : []),
    ...(check.input ? [`Input: ${fc.stringify(input)}`] : []),
    'Schedule:',
    ...inWords(schedule),
    ...(stoppedBecause ? [`Shrinking stopped early: ${stoppedBecause}.`] : []),
    `Replay it with seed: ${seed}`,
  ]
  return new Error(report.join('\n'), cause === undefined ? {} : { cause })
}

/** Such work breaks no rule, but a pass would vouch for code that never ran. */
function checkOutputWasSeen<Input>({ runs, gaveAllOutput }: Experience<Input>): void {
  if (gaveAllOutput || runs.every(({ status }) => status === undefined)) return
  const failed = runs.find((run) => run.leftAlone)
  if (failed) {
    throw new Error(
      `No run gave all of expectedOutput.\nLeft alone, the work failed: ${failed.detail ?? 'no detail'}`,
    )
  }
  if (runs.some(({ output }) => output !== '')) return
  throw new Error('No run gave any of expectedOutput.\nIf the work is slow, raise settleWithinMs.')
}
