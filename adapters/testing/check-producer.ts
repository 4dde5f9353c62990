import { loadPeer } from '../package/peers.js'
import { checkOptions, type ProducerCheck } from './options.js'
import { rules, type Violation } from './rules.js'
import { fixedSchedules, inWords, schedules, simplifications, type Schedule } from './schedule.js'
import { Trial, type Experience } from './trial.js'

/** A producer that never settles costs `settleWithinMs` for each attempt, so shrinking needs a bound. */
const shrinkForMs = 5000

/**
 * Takes a producer through generated schedules of cancels, reads, pauses and owner disposal. If it breaks the
 * contract, this rejects with the rule, the shrunk schedule and the seed. It needs no test runner.
 */
export async function checkProducer<Input = undefined>(check: ProducerCheck<Input>): Promise<void> {
  checkOptions(check as ProducerCheck<unknown>)
  const fc = await loadPeer('checkProducer', '--save-dev fast-check', () => import('fast-check'))
  const { seed = Math.floor(Math.random() * 2 ** 31), numRuns = 30 } = check
  // Another seed than the input's, or the two would be drawn from the same numbers.
  const plan = [...fixedSchedules, ...fc.sample(schedules(fc), { seed: ~seed, numRuns })]
  const search = new Search(check)

  // The first failure's schedule is shrunk on the spot. fast-check then shrinks the input under it.
  const property = fc.asyncProperty(check.input ?? fc.constant(undefined as Input), async (input) => {
    if (search.failure) return !(await search.fails(search.failure.schedule, input))
    if (await search.fails(plan.shift()!, input)) await search.shrinkSchedule()
    return !search.failure
  })
  const { errorInstance } = await fc.check(property, { seed, numRuns: plan.length })
  if (check.input) await search.shrinkSchedule()

  if (search.mistake) throw search.mistake.error
  if (!search.failure) {
    if (errorInstance) throw errorInstance
    return checkOutputWasSeen(search.experience)
  }
  const { rule, observed, cause, input, schedule } = search.failure
  const report = [
    `The producer broke a rule: ${rules[rule]}.`,
    `Observed: ${observed}`,
    ...(check.input ? [`Input: ${fc.stringify(input)}`] : []),
    'Schedule:',
    ...inWords(schedule),
    ...(search.stoppedBecause ? [`Shrinking stopped early: ${search.stoppedBecause}.`] : []),
    `Replay it with seed: ${seed}`,
  ]
  throw new Error(report.join('\n'), cause === undefined ? {} : { cause })
}

/** Such work breaks no rule, but a pass would vouch for code that never ran. */
function checkOutputWasSeen({ gaveAllOutput, gaveSomeOutput, failedShort }: Experience): void {
  if (gaveAllOutput) return
  if (failedShort !== undefined) {
    throw new Error(`No run gave all of expectedOutput.\nLeft alone, the work failed: ${failedShort}`)
  }
  if (gaveSomeOutput !== false) return
  throw new Error('No run gave any of expectedOutput.\nIf the work is slow, raise settleWithinMs.')
}

/** Runs trials, and keeps the simplest failure so far. */
class Search<Input> {
  failure: (Violation & { input: Input; schedule: Schedule }) | undefined
  /** What `create`, `isReleased` or `expectedOutput` threw: a fault of the test, not of the producer. */
  mistake: { error: unknown } | undefined
  stoppedBecause: string | undefined
  readonly experience: Experience = { shrinking: false }
  #shrinkUntil = Infinity

  constructor(readonly check: ProducerCheck<Input>) {}

  async fails(schedule: Schedule, input: Input): Promise<boolean> {
    if (performance.now() > this.#shrinkUntil) this.stoppedBecause ??= 'it ran out of time'
    if (this.mistake || this.stoppedBecause) return false
    const trial = new Trial(this.check, input, this.experience)
    const violation = await trial.play(schedule).catch((error: unknown) => void (this.mistake = { error }))
    if (!trial.judgesLeaks && this.failure?.rule.startsWith('released')) {
      this.stoppedBecause = 'isReleased() stays false after the leak; reset what it counts in create()'
    }
    // Shrinking stays with the rule that was broken first, or it would wander off to that failure's side effects.
    if (!violation || (this.failure && violation.rule !== this.failure.rule)) return false
    if (!this.failure) this.#shrinkUntil = performance.now() + shrinkForMs
    this.failure = { ...violation, input, schedule: { ...schedule, steps: trial.played } }
    this.experience.shrinking = true
    return true
  }

  /** Ends at a schedule from which no one step can be taken away. */
  async shrinkSchedule(): Promise<void> {
    if (!this.failure) return
    const tried = new Set<string>()
    for (;;) {
      const { schedule, input } = this.failure
      tried.add(JSON.stringify(schedule))
      const next = simplifications(schedule).find((simpler) => !tried.has(JSON.stringify(simpler)))
      if (!next) return
      tried.add(JSON.stringify(next))
      await this.fails(next, input)
    }
  }
}
