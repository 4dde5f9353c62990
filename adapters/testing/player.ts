import { setTimeout as pause } from 'node:timers/promises'
import { within } from '../flow/within.js'
import { expectRecovery, hold } from './probe-steps.js'
import { isInput, isRestart, type Schedule, type Step } from './schedule.js'
import type { Subject } from './subject.js'
import type { Resource } from './tracing/resource.js'
import { afterPromises, comesWithin } from './waits.js'
import type { WatchedWork } from './watched-work.js'

/** Work that does not end by itself is paced as if it took this long. */
const endlessPaceMs = 50
/** In units of `settleWithinMs`, how long to wait for what must come. */
const greatPatience = 10
const briefHoldMs = 25

/** Takes the steps of a schedule. */
export class Player<Input> {
  /** It leaves out steps that did not apply. */
  readonly played: Step[] = []
  /** The work was sent input that the author knows nothing of, or was made to fail. */
  improvised: boolean
  #sentInputText = false

  constructor(
    readonly subject: Subject<Input>,
    readonly schedule: Schedule,
    readonly input: Input,
    readonly expectsOutput: boolean,
  ) {
    this.improvised = schedule.fault !== undefined
  }

  /** Steps that do not wait give no promise. They stay in one tick, as they would for a caller. */
  take(step: Step, work: WatchedWork): Promise<void> | void {
    const { host, referee } = this.subject
    if (isInput(step) && (!work.hooks.input || work.outcome)) return
    if (isRestart(step) && (work.cancelled || work.outcome)) return
    this.played.push(step)
    const { ledger, settleWithinMs, experience } = referee
    switch (step) {
      case 'cancel':
        // The registry spares a finished job its cancel, but a caller who holds the hooks may not.
        return work.cancel('cancelled by the schedule')
      case 'dispose':
        return void host.owner.dispose()
      case 'read':
        return work.read()
      case 'input':
      case 'closeInput':
        this.improvised = true
        return void work.input(step === 'input' ? 'hello\n' : '', step === 'closeInput')
      case 'tick':
        return afterPromises()
      case 'pause':
        return pause(5)
      case 'longPause':
        return pause(30)
      case 'firstWait':
        return this.#awaitOpening(
          work,
          experience.durationMs === Infinity ? endlessPaceMs : settleWithinMs,
          () => ledger.held.some(({ kind }) => kind !== 'file'),
        )
      case 'reachWait':
        this.#sendInputText(work)
        return this.#awaitOpening(work, 2 * settleWithinMs, () => this.#target !== undefined)
      case 'cancelBriefly':
      case 'cancelAtWait':
        referee.holding = hold(
          referee,
          this.#target,
          work,
          step === 'cancelBriefly' ? briefHoldMs : settleWithinMs,
        )
        return work.cancel('cancelled by the schedule')
      case 'holdWait':
        referee.holding = hold(referee, this.#target, work, settleWithinMs, () =>
          work.cancel('cancelled by the schedule'),
        )
        return referee.holding
      case 'leaveAlone':
        return comesWithin(settleWithinMs, work.ended).then(() => {})
      case 'recover':
        this.#sendInputText(work)
        return this.#awaitOpening(work, 2 * settleWithinMs, () => ledger.failed !== undefined).then(() =>
          expectRecovery(referee, work),
        )
      case 'firstOutput':
        return this.#awaitWrite(work)
      case 'halfway':
        return within(this.#paceMs / 2 - this.#ageMs, work.ended)
      case 'nearEnd':
        return within(this.#paceMs - 2 - this.#ageMs, work.ended)
      case 'restart':
        return this.subject.restart(0)
      case 'lateRestart':
        return this.subject.restart(this.#paceMs + endlessPaceMs)
      case 'cancelAtEnd':
        if (work.outcome) return work.cancel('at the end')
        work.cancelsAtEnd = true
        return this.#awaitEnd(work)
      case 'end':
        return this.#awaitEnd(work)
    }
  }

  /** It goes on in the tick of the opening, so what was opened cannot have ended, however busy the machine. */
  async #awaitOpening(work: WatchedWork, limitMs: number, hasOpened: () => boolean): Promise<void> {
    const { ledger } = this.subject.referee
    await ledger.rest()
    while (!work.outcome && this.#ageMs < limitMs && !hasOpened()) {
      const opened = new Promise((resolve) => (ledger.onOpened = resolve))
      await within(limitMs - this.#ageMs, Promise.race([opened, work.ended]))
      await ledger.rest()
    }
  }

  /** Says whether there is any. */
  #sendInputText(work: WatchedWork): boolean {
    const { inputText } = this.subject.referee.check
    if (inputText === undefined || !work.hooks.input || work.outcome) return false
    if (!this.#sentInputText) work.input(inputText, true)
    return (this.#sentInputText = true)
  }

  /** It goes on in the tick of the write, so that even short work on a busy machine has not ended by then. */
  async #awaitWrite({ hooks: { log }, ended }: WatchedWork): Promise<void> {
    if (!log || log.size > 0) return
    let unwatch!: () => void
    const written = new Promise((resolve) => (unwatch = log.watch(resolve)))
    await within(this.subject.referee.settleWithinMs, Promise.race([written, ended]))
    unwatch()
  }

  /** The first wait measures the work. Later ones are cut short, or endless work would cost the full limit each. */
  async #awaitEnd(work: WatchedWork): Promise<void> {
    const { referee, restarted } = this.subject
    const { check, experience, settleWithinMs } = referee
    const isUndisturbed = !work.cancelled && !this.improvised
    if (isUndisturbed && this.#sendInputText(work)) {
      return this.#expectEnd(work, 'inputArrives', 'inputText was sent and its input closed')
    }
    if (isUndisturbed && restarted && experience.leftAloneWith(this.input).length > 0) {
      return this.#expectEnd(work, 'survivesRestart', 'it was re-attached')
    }

    const { durationMs } = experience
    if (durationMs === undefined && isUndisturbed) return this.#measure(work)
    const mayBeEndless = check.input !== undefined || this.improvised
    const patienceMs =
      durationMs === Infinity ? endlessPaceMs : mayBeEndless ? 3 * (durationMs ?? 0) + 200 : Infinity
    await within(Math.min(patienceMs, settleWithinMs) - this.#ageMs, work.ended)
  }

  async #measure(work: WatchedWork): Promise<void> {
    const { referee, startedAt } = this.subject
    await comesWithin(referee.settleWithinMs, work.ended)
    referee.experience.durationMs = work.endedAt - startedAt
    if (this.expectsOutput) await this.#awaitFirstOutput(work)
  }

  async #expectEnd(
    work: WatchedWork,
    rule: 'inputArrives' | 'survivesRestart',
    since: string,
  ): Promise<void> {
    const { referee } = this.subject
    const limitMs = (greatPatience / 2) * referee.settleWithinMs
    await comesWithin(limitMs, work.ended)
    if (work.outcome) referee.experience.durationMs ??= this.#ageMs
    else referee.broke(rule, `done was still pending ${limitMs} ms after ${since}${referee.awaited()}`)
  }

  /** Slow work is given longer, once, or none of its output would ever be compared. */
  async #awaitFirstOutput(work: WatchedWork): Promise<void> {
    for (let waits = 1; waits < greatPatience && !work.outcome; waits++) {
      work.read()
      if (work.output) return
      await within(this.subject.referee.settleWithinMs, work.ended)
    }
  }

  get #target(): Resource | undefined {
    return this.subject.referee.ledger.find(this.schedule.target!)
  }

  get #paceMs(): number {
    const paceMs = this.subject.referee.experience.paceMs(this.input)
    return paceMs === Infinity ? endlessPaceMs : paceMs
  }

  get #ageMs(): number {
    return performance.now() - this.subject.startedAt
  }
}
