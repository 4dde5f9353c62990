import type { JobHooks, JobOutcome } from '../../actors/index.js'
import { difference, OutputReader } from './output-reader.js'
import { show, type Rule } from './rules.js'
import { comesWithin } from './waits.js'

export interface Judge {
  settleWithinMs: number
  /** It does not reject. */
  isReleased(): Promise<boolean>
  broke(rule: Rule, observed: string, cause?: unknown): void
}

/** A producer's hooks, with every call and the ending held against the rules. */
export class WatchedWork {
  /** Resolves once `done` has settled and has been judged. */
  readonly ended: Promise<void>
  /** What the registry gets. Its `done` also settles when the work is late, so that teardown always ends. */
  readonly standIn: JobHooks
  readonly reader: OutputReader
  outcome: JobOutcome | undefined
  cancelled = false
  cancelsAtEnd = false
  #deadline: Promise<void> | undefined
  #giveUp!: (outcome: JobOutcome) => void

  constructor(
    readonly hooks: JobHooks,
    readonly judge: Judge,
  ) {
    this.reader = new OutputReader(hooks)
    const done = Promise.resolve(hooks.done)
    this.ended = done.then(
      (outcome) => this.#onDone(outcome),
      (error: unknown) => judge.broke('doneNeverRejects', `done rejected with ${show(error)}`, error),
    )
    const givenUp = new Promise<JobOutcome>((resolve) => (this.#giveUp = resolve))
    this.standIn = {
      cancel: (reason) => this.cancel(reason),
      done: Promise.race([done, givenUp]),
      persistence: hooks.persistence,
    }
  }

  cancel(reason: string | undefined): void {
    const rule = this.cancelled ? 'cancelRepeats' : 'cancelNeverThrows'
    this.cancelled = true
    this.#deadline ??= this.#awaitDeadline()
    try {
      const returned: unknown = this.hooks.cancel(reason)
      if (typeof (returned as Promise<unknown> | undefined)?.then !== 'function') return
      Promise.resolve(returned).catch(() => {})
      this.judge.broke('cancelIsSynchronous', 'cancel returned a promise')
    } catch (error) {
      this.judge.broke(rule, `cancel threw ${show(error)}`, error)
    }
  }

  read(): void {
    try {
      const fresh = this.reader.read()
      if (fresh && this.outcome)
        this.judge.broke('silentAfterEnd', `read ${show(fresh)} after done had settled`)
    } catch (error) {
      this.judge.broke('faithfulReads', `reading threw ${show(error)}`, error)
    }
  }

  /** For work that has ended or been cancelled. */
  async endedOrLate(): Promise<void> {
    await this.#deadline
    if (this.outcome) await this.ended
  }

  get output(): string {
    return this.reader.streams ? this.reader.text : (this.outcome?.output ?? '')
  }

  /** Says whether the work got through all of its output. */
  compareOutput(expected: string): boolean {
    const { reader, outcome, output: actual } = this
    const problem = difference(actual, expected, outcome?.status === 'completed' && reader.whole)
    if (problem) this.judge.broke('faithfulReads', problem)
    return outcome?.status === 'completed' || actual === expected
  }

  /** The first callback on `done`, so that nothing gets extra time to clean up. */
  async #onDone(outcome: JobOutcome | undefined): Promise<void> {
    const released = this.judge.isReleased()
    this.read()
    this.outcome = outcome ?? { status: 'failed' }
    if (outcome?.status === 'killed' && !this.cancelled) {
      this.judge.broke('validOutcome', 'the status is killed, but nobody had cancelled the job')
    }
    if (this.cancelsAtEnd) this.cancel('at the end')
    if (!(await released)) this.judge.broke('releasedAtDone', 'isReleased() was false when done settled')
  }

  async #awaitDeadline(): Promise<void> {
    const { settleWithinMs } = this.judge
    // A slow `isReleased` holds up `ended`, which is no fault of the work.
    if ((await comesWithin(settleWithinMs, this.ended)) || this.outcome) return
    this.judge.broke('settlesInTime', `done was still pending ${settleWithinMs} ms after cancel`)
    this.#giveUp({ status: 'failed' })
  }
}
