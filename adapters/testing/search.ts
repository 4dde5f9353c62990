import { setTimeout as pause } from 'node:timers/promises'
import type * as FastCheck from 'fast-check'
import { Experience, type Run } from './experience.js'
import { runsThatMakeAPile } from './leftovers.js'
import type { ProducerCheck } from './options.js'
import type { Failure } from './rules.js'
import { simplifications, type Schedule } from './schedule.js'
import { Trial } from './trial.js'

/** A producer that never settles costs `settleWithinMs` for each attempt, so shrinking needs a bound. */
const shrinkForMs = 5000
/** How long the last trial is listened to after its end. Earlier ones have been for longer. */
const listenMs = 300

/** Runs trials, and keeps the simplest failure so far. Its methods reject with what the check's own functions throw. */
export class Search<Input> {
  failure: Failure<Input> | undefined
  stoppedBecause: string | undefined
  readonly experience = new Experience<Input>()
  /** Those that have broken no rule so far, and are still listened to. */
  #trials: Trial<Input>[] = []
  #shrinkUntil = Infinity
  #failedLate = false

  constructor(
    readonly check: ProducerCheck<Input>,
    readonly fc: typeof FastCheck,
  ) {}

  /** Plays each schedule with an input of its own. The first failure's schedule is shrunk, and then its input. */
  async explore(plan: Schedule[], seed: number): Promise<void> {
    if (this.failure) return
    const { fc, check } = this
    const left = [...plan]
    let mistake: { error: unknown } | undefined
    const passes = async (input: Input): Promise<boolean> => {
      if (this.failure) return !(await this.#fails(this.failure.schedule, input))
      await this.play(left.shift()!, input)
      await this.#shrinkSchedule()
      return !this.failure
    }
    const property = fc.asyncProperty(check.input ?? fc.constant(undefined as Input), async (input) =>
      mistake ? true : passes(input).catch((error: unknown) => Boolean((mistake = { error }))),
    )
    const { errorInstance } = await fc.check(property, { seed, numRuns: plan.length })
    if (mistake) throw mistake.error
    if (errorInstance && !this.failure) throw errorInstance
    if (check.input) await this.#shrinkSchedule()
  }

  /** What is left in the background for the first time may be a leak or be shared, which only more runs can tell. */
  async play(schedule: Schedule, input: Input): Promise<Run<Input> | undefined> {
    const { leftovers, runs } = this.experience
    const sitesBefore = leftovers.sites
    for (let plays = 1; ; plays++) {
      const trial = new Trial(this.check, this.experience, schedule, input)
      this.#trials.push(trial)
      const run = await trial.play()
      if (this.#failedLate) await this.#listen()
      if ((await this.#judge()) || !run) return undefined
      runs.push(run)
      if (leftovers.sites === sitesBefore || plays === runsThatMakeAPile) return run
    }
  }

  /** Looks for output, errors and resources that came well after a run's end. */
  async lookBack(): Promise<void> {
    if (this.failure) return
    await this.#listen()
    if (!(await this.#judge())) return
    this.#failedLate = true
    await this.#shrinkSchedule()
  }

  async cleanUp(): Promise<void> {
    await Promise.all(this.#trials.splice(0).map((trial) => trial.cleanUp()))
  }

  async #listen(): Promise<void> {
    await pause(listenMs)
    await Promise.all(this.#trials.map((trial) => trial.lookBack()))
  }

  /** Says whether some trial has broken a rule. The earliest takes the blame, for the shortest are played first. */
  async #judge(): Promise<boolean> {
    const trials = [...this.#trials]
    for (const { referee } of trials) if (referee.mistake) throw referee.mistake.error
    const guilty = trials.find(({ referee }) => referee.violation)
    if (this.failure?.rule.startsWith('released') && trials.some(({ referee }) => !referee.asksIsReleased)) {
      this.stoppedBecause = 'isReleased() stays false after the leak; reset what it counts in create()'
    }
    if (guilty || this.failure) await this.cleanUp()
    if (!guilty) return false

    const violation = guilty.referee.violation!
    // Shrinking stays with the rule that was broken first, or it would wander off to that failure's side effects.
    if (this.failure && violation.rule !== this.failure.rule) return true
    if (!this.failure) this.#shrinkUntil = performance.now() + shrinkForMs
    this.#failedLate ||= guilty !== trials.at(-1) || violation.rule === 'silentAfterEnd'
    this.failure = { ...violation, input: guilty.input, schedule: guilty.played }
    this.experience.shrinking = true
    return true
  }

  async #fails(schedule: Schedule, input: Input): Promise<boolean> {
    if (performance.now() > this.#shrinkUntil) this.stoppedBecause ??= 'it ran out of time'
    if (this.stoppedBecause) return false
    const before = this.failure
    await this.play(schedule, input)
    return this.failure !== before
  }

  /** Ends at a schedule from which no one step can be taken away. */
  async #shrinkSchedule(): Promise<void> {
    // A probe is as short as it can be.
    if (!this.failure || this.failure.schedule.fault || this.failure.schedule.target) return
    const tried = new Set<string>()
    for (;;) {
      const { schedule, input } = this.failure
      tried.add(JSON.stringify(schedule))
      const next = simplifications(schedule).find((simpler) => !tried.has(JSON.stringify(simpler)))
      if (!next) return
      tried.add(JSON.stringify(next))
      await this.#fails(next, input)
    }
  }
}
