import { setImmediate as nextTurn, setTimeout as pause } from 'node:timers/promises'
import {
  createJobRegistry,
  type JobHooks,
  type JobRegistry,
  type JobStart,
  type Owner,
} from '../../actors/index.js'
import { within } from '../flow/within.js'
import type { ProducerCheck } from './options.js'
import { show, type Rule, type Violation } from './rules.js'
import { fixedSchedules, type Schedule, type Step } from './schedule.js'
import { WatchedWork, type Judge } from './watched-work.js'

/** What one trial passes on to the next. */
export interface Experience {
  /** How long the work takes when left alone. `Infinity` if it does not end. */
  durationMs?: number
  /** A violation has been found, and may have left resources open for good. */
  shrinking: boolean
  /** Some run got through all of `expectedOutput`. */
  gaveAllOutput?: boolean
  /** Whether any run gave output to compare with `expectedOutput`. Undefined if no work ever ran. */
  gaveSomeOutput?: boolean
  /** The detail of a run that failed short of `expectedOutput`, with nobody having cancelled it. */
  failedShort?: string
}

/** Work that does not end by itself is paced as if it took this long. */
const endlessPaceMs = 50
const mostWaitsForOutput = 10
/** How long to listen after the end for a timer that the work forgot. Generated schedules are many, so brief. */
const listenMs = { closely: 100, briefly: 10 }

/** One job, taken through one schedule under a real registry. */
export class Trial<Input> implements Judge {
  /** It stops at the first violation, and includes the cancel that ends work which the schedule left running. */
  readonly played: Step[] = []
  readonly settleWithinMs: number
  /** False if an earlier trial's leak still shows. */
  judgesLeaks = true
  readonly #jobs: JobRegistry
  readonly #owner: Owner
  #violation: Violation | undefined
  #mistake: { error: unknown } | undefined
  #work: WatchedWork | undefined
  #startedAt = 0

  constructor(
    readonly check: ProducerCheck<Input>,
    readonly input: Input,
    readonly experience: Experience,
  ) {
    this.settleWithinMs = check.settleWithinMs ?? 1000
    this.#jobs = createJobRegistry({
      store: check.openStore?.(),
      onWarning: (message, cause) => this.#onWarning(message, cause),
    })
    this.#owner = this.#jobs.createOwner('checkProducer')
    this.#jobs.attachController('checkProducer')
  }

  /** Rejects only with what the check's own functions throw. */
  async play(schedule: Schedule): Promise<Violation | undefined> {
    try {
      const job = await this.check.create(this.input, { owner: this.#owner })
      if (this.experience.shrinking) this.judgesLeaks = await this.isReleased()
      const failure = this.#start(job, schedule.disposeDuringRun)
      if (this.#work) await this.#follow(schedule, this.#work)
      else if (failure && !(await this.isReleased())) {
        const { threw } = failure
        this.broke('releasedAfterThrow', `isReleased() was false after run() threw ${show(threw)}`, threw)
      }
    } finally {
      // The owner first: a registry with a store would leave its records, and persistent work running.
      await this.#owner.dispose()
      await this.#jobs.dispose()
      this.#work?.hooks.log?.release()
    }
    if (this.#mistake) throw this.#mistake.error
    // A release that comes late must not land in the next trial.
    if (this.#violation) await pause(listenMs.closely)
    return this.#violation
  }

  async isReleased(): Promise<boolean> {
    try {
      return !this.judgesLeaks || !this.check.isReleased || (await this.check.isReleased())
    } catch (error) {
      this.#mistake ??= { error }
      return true
    }
  }

  broke(rule: Rule, observed: string, cause?: unknown): void {
    this.#violation ??= { rule, observed, cause }
  }

  #start(job: JobStart, disposeDuringRun: boolean): { threw: unknown } | undefined {
    let ran = false
    const run: JobStart['run'] = (...given) => {
      ran = true
      this.#startedAt = performance.now()
      const hooks = job.run(...given)
      // Malformed hooks go to the registry as they are, which says what is wrong with them.
      if (!areWellFormed(hooks)) return hooks
      this.#work = new WatchedWork(hooks, this)
      if (disposeDuringRun) void this.#owner.dispose()
      return this.#work.standIn
    }
    try {
      this.#jobs.start({ ...job, owner: this.#owner, ...(typeof job?.run === 'function' && { run }) })
      return undefined
    } catch (threw) {
      if (!ran) this.broke('declaration', show(threw), threw)
      return { threw }
    }
  }

  async #follow(schedule: Schedule, work: WatchedWork): Promise<void> {
    for (const step of schedule.steps) {
      if (this.#violation) break
      this.played.push(step)
      // Steps that do not wait stay in one tick, as they would for a caller.
      const waiting = this.#take(step, work)
      if (waiting) await waiting
    }
    if (!work.outcome && !work.cancelled) {
      if (!this.#violation) this.played.push('cancel')
      work.cancel('cancelled by the schedule')
    }
    await work.endedOrLate()

    // The registry's verdict on the outcome comes within this turn.
    await nextTurn()
    if (this.#violation) return
    const closely = this.experience.shrinking || fixedSchedules.includes(schedule)
    if (work.reader.streams) await pause(closely ? listenMs.closely : listenMs.briefly)
    work.read()
    const expected = this.#expectedOutput
    if (expected === undefined) return
    this.experience.gaveSomeOutput ||= work.output !== ''
    if (work.compareOutput(expected)) {
      this.experience.gaveAllOutput = true
    } else if (!work.cancelled) this.experience.failedShort ??= work.outcome?.detail ?? 'no detail'
  }

  #take(step: Step, work: WatchedWork): Promise<void> | void {
    const { durationMs = Infinity } = this.experience
    const paceMs = durationMs === Infinity ? endlessPaceMs : durationMs
    switch (step) {
      case 'cancel':
        // The registry spares a finished job its cancel, but a caller who holds the hooks may not.
        return work.cancel('cancelled by the schedule')
      case 'dispose':
        return void this.#owner.dispose()
      case 'read':
        return work.read()
      case 'tick':
        // Not a turn of the event loop: on a busy machine the work could end within one.
        return new Promise((resolve) => process.nextTick(resolve))
      case 'pause':
        return pause(5)
      case 'longPause':
        return pause(30)
      case 'halfway':
        return within(paceMs / 2 - this.#ageMs, work.ended)
      case 'nearEnd':
        return within(paceMs - 2 - this.#ageMs, work.ended)
      case 'cancelAtEnd':
        if (work.outcome) return work.cancel('at the end')
        work.cancelsAtEnd = true
        return this.#awaitEnd(work)
      case 'end':
        return this.#awaitEnd(work)
    }
  }

  /** The first wait measures the work. Later ones are cut short, or endless work would cost the full limit each. */
  async #awaitEnd(work: WatchedWork): Promise<void> {
    const { durationMs = this.settleWithinMs } = this.experience
    const patienceMs = durationMs === Infinity ? endlessPaceMs : 3 * durationMs + 200
    await within(Math.min(patienceMs, this.settleWithinMs) - this.#ageMs, work.ended)
    if (work.cancelled || this.experience.durationMs !== undefined) return
    this.experience.durationMs = work.outcome ? this.#ageMs : Infinity
    if (this.#expectedOutput) await this.#awaitFirstOutput(work)
  }

  /** Slow work is given longer, once, or none of its output would ever be compared. */
  async #awaitFirstOutput(work: WatchedWork): Promise<void> {
    for (let waits = 1; waits < mostWaitsForOutput && !work.outcome; waits++) {
      work.read()
      if (work.output) return
      await within(this.settleWithinMs, work.ended)
    }
  }

  get #expectedOutput(): string | undefined {
    const { expectedOutput } = this.check
    return typeof expectedOutput === 'function' ? expectedOutput(this.input) : expectedOutput
  }

  get #ageMs(): number {
    return performance.now() - this.#startedAt
  }

  #onWarning(message: string, cause: unknown): void {
    if (message.includes('malformed hooks')) this.broke('declaration', message, cause)
    if (message.includes('done gave no outcome')) this.broke('validOutcome', message, cause)
  }
}

function areWellFormed(hooks: JobHooks | undefined): boolean {
  return (
    typeof hooks?.cancel === 'function' &&
    typeof hooks.done?.then === 'function' &&
    [typeof hooks.readOutput, typeof hooks.input].every(
      (type) => type === 'undefined' || type === 'function',
    ) &&
    (hooks.log === undefined || typeof hooks.log?.kept === 'function')
  )
}
