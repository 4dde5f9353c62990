import { setImmediate as nextTurn, setTimeout as pause } from 'node:timers/promises'
import type { Experience, Run } from './experience.js'
import { noActivity } from './ledger.js'
import type { ProducerCheck } from './options.js'
import { difference } from './output-reader.js'
import { Player } from './player.js'
import { Referee } from './referee.js'
import { show } from './rules.js'
import { isRestart, type Schedule } from './schedule.js'
import { Subject } from './subject.js'
import type { WatchedWork } from './watched-work.js'

/** What is closed may set off more, such as a reconnection. */
const closingRounds = 3
const closingRoundMs = 30

/** One job, taken through one schedule under a real registry. */
export class Trial<Input> {
  readonly referee: Referee<Input>
  readonly #subject: Subject<Input>
  readonly #player: Player<Input>
  readonly #expectedOutput: string | undefined

  constructor(
    readonly check: ProducerCheck<Input>,
    readonly experience: Experience<Input>,
    readonly schedule: Schedule,
    readonly input: Input,
  ) {
    const { expectedOutput } = check
    this.#expectedOutput = typeof expectedOutput === 'function' ? expectedOutput(input) : expectedOutput
    this.referee = new Referee(check, experience, schedule.fault, () => {
      const { id, host } = this.#subject
      return id !== undefined && host.isLive(id)
    })
    this.#subject = new Subject(this.referee, schedule.steps.some(isRestart))
    this.#player = new Player(this.#subject, schedule, input, Boolean(this.#expectedOutput))
  }

  /** It stops at the first violation, and includes the cancel that ends work which the schedule left running. */
  get played(): Schedule {
    return { ...this.schedule, steps: this.#player.played }
  }

  /** Rejects only with what the check's own functions throw. */
  async play(): Promise<Run<Input> | undefined> {
    const { referee, experience } = this
    const subject = this.#subject
    try {
      const job = await this.check.create(this.input, { owner: subject.host.owner })
      if (experience.shrinking) referee.asksIsReleased = await referee.isReleased()
      const failure = subject.start(job, this.schedule.disposeDuringRun)
      if (!failure) return await this.#follow()
      const detail = `run() threw ${show(failure.threw)}`
      await referee.expectReleased('releasedAfterThrow', `after ${detail}`, failure.threw)
      await referee.expectNoPile('releasedAfterThrow')
      const nothing = {
        status: undefined,
        cancelled: false,
        leftAlone: false,
        tookMs: 0,
        output: '',
        response: noActivity,
        history: [],
      }
      return { ...nothing, input: this.input, schedule: this.played, detail }
    } finally {
      await subject.host.close()
    }
  }

  /** For what comes well after the end. */
  async lookBack(): Promise<void> {
    const { referee } = this
    if (referee.violation) return
    this.#subject.work?.read()
    await referee.expectNoLeaks('releasedAtDone', 'after done had settled')
  }

  async cleanUp(): Promise<void> {
    const { ledger, violation } = this.referee
    for (let round = 0; violation && round < closingRounds; round++) {
      ledger.closeLeaks((one) => this.experience.leftovers.hasPiledUp(one) || this.#subject.isDetached(one))
      await pause(closingRoundMs)
    }
    this.#subject.work?.hooks.log?.release()
  }

  async #follow(): Promise<Run<Input> | undefined> {
    const { referee } = this
    const subject = this.#subject
    for (const step of this.schedule.steps) {
      if (referee.violation || !subject.work) break
      const waiting = this.#player.take(step, subject.work)
      if (waiting) await waiting
    }
    const { work } = subject
    if (!work) return undefined
    if (!work.outcome && !work.cancelled) {
      if (!referee.violation) this.#player.played.push('cancel')
      work.cancel('cancelled by the schedule')
    }
    await work.endedOrLate()

    // The registry's verdict on the outcome comes within this turn.
    await nextTurn()
    subject.expectOneStart()
    await this.lookBack()
    if (referee.violation || !work.outcome) return undefined
    await referee.expectNoPile('releasedAtDone')
    const run = this.#runOf(work)
    if (subject.restarted && !run.cancelled) this.#expectUsualEnding(run)
    if (!this.#player.improvised) this.#compareOutput(work, run)
    return run
  }

  #runOf(work: WatchedWork): Run<Input> {
    const { cancelledInTime: cancelled, endedAt, outcome, output } = work
    return {
      input: this.input,
      schedule: this.played,
      status: outcome!.status,
      detail: outcome!.detail,
      cancelled,
      response: this.referee.ledger.response,
      leftAlone:
        !cancelled && !this.#player.improvised && !this.#subject.willRestart && !this.schedule.target,
      tookMs: endedAt - this.#subject.startedAt,
      output,
      history: this.referee.ledger.history,
    }
  }

  #expectUsualEnding({ status, detail = 'no detail' }: Run<Input>): void {
    const { runs } = this.experience
    if (status === 'completed' || runs.some((run) => run.leftAlone && run.status === status)) return
    this.referee.broke('survivesRestart', `it ended ${status} (${detail}), as it does not without a restart`)
  }

  #compareOutput(work: WatchedWork, { status }: Run<Input>): void {
    const { host, id, willRestart } = this.#subject
    const expected =
      this.#expectedOutput ?? (willRestart ? this.experience.usualOutput(this.input) : undefined)
    if (expected === undefined) return
    const { text, whole } = willRestart ? host.outputOf(id!) : { text: work.output, whole: work.reader.whole }
    const problem = difference(text, expected, status === 'completed' && whole)
    if (problem) this.referee.broke('faithfulReads', problem)
    this.experience.gaveAllOutput ||= status === 'completed' || text === expected
  }
}
