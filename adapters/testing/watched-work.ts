import { isDeepStrictEqual } from 'node:util'
import type { JobHooks, JobOutcome, Persistence } from '../../actors/index.js'
import { attempt } from '../flow/attempt.js'
import { OutputReader } from './output-reader.js'
import { show, type Judge, type Rule } from './rules.js'
import { comesWithin } from './waits.js'

/** A producer's hooks, with every call and the ending held against the rules. */
export class WatchedWork {
  /** Resolves once `done` has settled and has been judged. */
  readonly ended: Promise<void>
  /** What the registry gets. Its `done` also settles when the work is late, so that teardown always ends. */
  readonly standIn: JobHooks
  readonly reader: OutputReader
  outcome: JobOutcome | undefined
  endedAt = Infinity
  cancelled = false
  cancelledInTime = false
  cancelsAtEnd = false
  detached = false
  #deadline: Promise<void> | undefined
  #giveUp!: (outcome: JobOutcome) => void

  /** Output that is to last through a restart is left to the registry, which stores it. */
  constructor(
    readonly hooks: JobHooks,
    readonly judge: Judge,
    readonly outputGoesTo: 'reader' | 'registry',
  ) {
    const { log, persistence } = hooks
    const output = {
      log,
      ...(hooks.readOutput && { readOutput: () => judge.run(() => hooks.readOutput!()) }),
    }
    this.reader = new OutputReader(outputGoesTo === 'reader' ? output : {})
    const done = Promise.resolve(hooks.done)
    this.ended = done.then(
      (outcome) => this.#onDone(outcome),
      (error: unknown) => judge.broke('doneNeverRejects', `done rejected with ${show(error)}`, error),
    )
    const givenUp = new Promise<JobOutcome>((resolve) => (this.#giveUp = resolve))
    this.standIn = {
      ...(outputGoesTo === 'registry' && output),
      cancel: (reason) => this.cancel(reason),
      done: Promise.race([done, givenUp]),
      persistence: persistence && this.#watch(persistence),
    }
  }

  cancel(reason: string | undefined): void {
    const rule = this.cancelled ? 'cancelRepeats' : 'cancelNeverThrows'
    if (!this.cancelled && !this.outcome) this.judge.noteCancel()
    this.cancelled = true
    this.cancelledInTime ||= !this.outcome
    this.#deadline ??= this.#awaitDeadline()
    this.#call('cancel', () => this.hooks.cancel(reason), 'cancelIsSynchronous', rule)
  }

  /** Says whether the text was taken. */
  input(text: string, close: boolean): boolean {
    return this.#call('input', () => this.hooks.input!(text, { close }), 'inputIsSynchronous')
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

  #call(name: string, hook: () => unknown, ifAsync: Rule | undefined, ifThrows?: Rule): boolean {
    try {
      const returned = this.judge.run(hook)
      if (!ifAsync || typeof (returned as Promise<unknown> | undefined)?.then !== 'function') return true
      Promise.resolve(returned).catch(() => {})
      this.judge.broke(ifAsync, `${name} returned a promise`)
    } catch (error) {
      if (ifThrows) this.judge.broke(ifThrows, `${name} threw ${show(error)}`, error)
    }
    return false
  }

  #watch(persistence: Persistence): Persistence {
    const { ticket } = persistence
    // What is undefined is left out, as by any store.
    const stored: unknown = attempt(() => JSON.parse(JSON.stringify(ticket)) as unknown)
    if (typeof ticket?.producer !== 'string' || !isDeepStrictEqual(stored, withoutUndefined(ticket))) {
      this.judge.broke('handsOver', `the ticket is ${show(ticket)}, which is not JSON with a producer's name`)
    }
    return {
      ticket,
      commit: () => void this.#call('commit', () => persistence.commit(), undefined, 'handsOver'),
      detach: () => {
        this.detached = true
        this.#call('detach', () => persistence.detach(), undefined, 'handsOver')
      },
    }
  }

  /** The first callback on `done`, so that nothing gets extra time to clean up. */
  async #onDone(outcome: JobOutcome | undefined): Promise<void> {
    if (this.detached) return
    this.endedAt = performance.now()
    const released = this.judge.expectReleased('releasedAtDone', 'when done settled')
    this.read()
    this.outcome = outcome ?? { status: 'failed' }
    if (outcome?.status === 'killed' && !this.cancelled) {
      this.judge.broke('validOutcome', 'the status is killed, but nobody had cancelled the job')
    }
    if (this.cancelsAtEnd) this.cancel('at the end')
    await released
  }

  async #awaitDeadline(): Promise<void> {
    const { settleWithinMs, holding } = this.judge
    if (holding) await holding
    // The look for leaks holds up `ended`, which is no fault of the work.
    if ((await comesWithin(settleWithinMs, this.ended)) || this.outcome) return
    this.judge.broke(
      'settlesInTime',
      `done was still pending ${settleWithinMs} ms after cancel${this.judge.awaited()}`,
    )
    this.#giveUp({ status: 'failed' })
  }
}

function withoutUndefined(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutUndefined)
  if (Object.prototype.toString.call(value) !== '[object Object]') return value
  const entries = Object.entries(value as object).filter(([, field]) => field !== undefined)
  return Object.fromEntries(entries.map(([key, field]) => [key, withoutUndefined(field)]))
}

export function areWellFormed(hooks: JobHooks | undefined): boolean {
  return (
    typeof hooks?.cancel === 'function' &&
    typeof hooks.done?.then === 'function' &&
    [typeof hooks.readOutput, typeof hooks.input].every(
      (type) => type === 'undefined' || type === 'function',
    ) &&
    (hooks.log === undefined || typeof hooks.log?.kept === 'function')
  )
}
