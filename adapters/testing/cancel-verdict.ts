// Judges a run that was cancelled in the very tick in which one of its waits began, beside one that was left alone.
import type { Experience, Run } from './experience.js'
import { isAt, ranItsCourse, stoppedOneOf, waitsIn, type Entry } from './history.js'
import type { Violation } from './rules.js'

export class CancelVerdict<Input> {
  constructor(
    readonly experience: Experience<Input>,
    readonly usual: Run<Input>,
    /** The wait in `usual`, and the same one in `run`. */
    readonly target: Entry,
    readonly run: Run<Input>,
    readonly wait: Entry,
  ) {}

  get violation(): Violation | undefined {
    const { wait, run } = this
    if (this.#satOut) {
      if (this.#triedToStop || this.#isCleanUp || this.#isLastStep) return undefined
      const stop = wait.kind === 'timer' ? 'clear it' : 'stop it'
      return {
        rule: 'cancelTakesEffect',
        observed: `the cancel came as this began, and the work still sat it out:\n  - ${wait.words}\nGive it the signal, or ${stop} in cancel. If the work is meant to run to its end, set ignoresCancel.`,
      }
    }
    const retry = this.#retry
    if (retry) {
      return {
        rule: 'noRetryAfterCancel',
        observed: `after the cancel, the work began this again:\n  - ${retry.words}\nLook at the signal before each attempt, and do not treat an abort as an error to retry.`,
      }
    }
    if (run.status === 'killed' || this.usual.cancelled || this.#hadFinished) return undefined
    return {
      rule: 'endsKilled',
      observed: `the status is ${run.status}, although the cancel stopped:\n  - ${wait.words}\n${sayKilled}`,
    }
  }

  /** Why a run that broke no rule proves nothing either. */
  get doubt(): string | undefined {
    const { words } = this.wait
    if (!this.#satOut || this.#isCleanUp || tookEffect(this.run, this.experience)) return undefined
    // From outside, a commit that is meant to finish looks just like a last wait that lacks its signal.
    return this.#triedToStop
      ? `the work answered the cancel, but sat out ${words}; also check work in which that outlasts settleWithinMs`
      : `the work sat out its last wait, ${words}; unless that is meant to finish, give it the signal`
  }

  get #satOut(): boolean {
    return ranItsCourse(this.wait, this.usual.history)
  }

  /** A stop that is carried out elsewhere may lose to brief work, and a timer may be the poll that awaits it. */
  get #triedToStop(): boolean {
    const { wait, run, usual } = this
    const { deeds, timers, callbacks, signals } = run.response
    if (deeds + timers + signals > 0 || this.#undidSomething) return true
    if (wait.kind === 'timer') return false
    if (callbacks > 0 && (wait.kind === 'process' || wait.kind === 'socket')) return true
    // A timer that looks for the cancel may not have come round yet.
    return run.history.some(
      (entry) =>
        entry.kind === 'timer' &&
        entry.atCancel === 'pending' &&
        (entry.repeats || waitsIn(usual.history).some(({ site }) => site === entry.site)),
    )
  }

  /** Such as the request that withdraws an order, which needs the answer to the one that placed it. */
  get #undidSomething(): boolean {
    const isUsual = (entry: Entry) => this.usual.history.some(({ purpose }) => purpose === entry.purpose)
    // One address may take both the order and its withdrawal.
    const mayWithdraw = ({ kind, mayCommit }: Entry) =>
      this.run.status === 'killed' && mayCommit && kind !== 'process'
    return begunAfterCancel(this.run).some(
      (entry) => entry.kind !== 'timer' && (!isUsual(entry) || mayWithdraw(entry)),
    )
  }

  /** Clean-up also follows a cancel that stopped the work. So may a back-off, but more work comes after that. */
  get #isCleanUp(): boolean {
    const last = this.#waits.findLast(({ purpose }) => purpose === this.target.purpose)
    return last !== undefined && this.#followsStoppedWork(last) && this.#onlyCleanUpFollows(last)
  }

  get #isLastStep(): boolean {
    const { target, run, usual } = this
    const lostOutput = run.output !== usual.output && usual.output.startsWith(run.output)
    if (!target.mayCommit || (run.status === 'killed' && lostOutput)) return false
    return this.#onlyCleanUpFollows(target) && (this.#followsWork || this.#followsUnseenWork)
  }

  get #retry(): Entry | undefined {
    const { wait, run } = this
    if (this.#undidSomething) return undefined
    const attempts = [wait.purpose, this.#waits[0]?.purpose]
    // A timer after the cancel is taken for clean-up, unless it leads the work on to an ending of its own.
    const timersCount = run.status !== 'killed' && run.response.deeds === 0
    return begunAfterCancel(run).find(
      ({ kind, purpose }) =>
        attempts.includes(purpose) &&
        (kind !== 'timer' || timersCount) &&
        run.history.some((earlier) => earlier.purpose === purpose && earlier.atCancel !== 'not begun'),
    )
  }

  /** The ending is the usual one, and the work can have got to it without the wait that was stopped. */
  get #hadFinished(): boolean {
    const { target, wait, run, usual } = this
    const output = this.experience.usualOutput(run.input) ?? run.output
    if (run.status !== usual.status || run.output !== output) return false
    if (wait.kind === 'timer' ? run.response.deeds > 0 : wait.course !== undefined) return true
    if (run.history.some((one) => one.atCancel === 'pending' && ranItsCourse(one, usual.history))) return true
    return this.#followsWork && this.#onlyCleanUpFollows(target)
  }

  get #waits(): Entry[] {
    return waitsIn(this.usual.history)
  }

  get #followsWork(): boolean {
    return this.#waits.some(({ endedAt }) => endedAt < this.target.begunAt)
  }

  /** A cancel stopped something that is no wait, such as a read, and this came after it. */
  get #followsUnseenWork(): boolean {
    const { output } = this.usual
    return this.#killedBefore(this.target).some((run) => output === '' || run.output !== output)
  }

  #followsStoppedWork(entry: Entry): boolean {
    return this.#killedBefore(entry).some(({ history }) => stoppedOneOf(this.#waits, history))
  }

  #onlyCleanUpFollows({ endedAt }: Entry): boolean {
    const later = this.#waits.filter(({ begunAt }) => begunAt > endedAt)
    return !this.usual.cancelled && later.every((entry) => this.#followsStoppedWork(entry))
  }

  /** The killed runs that began this after their cancel. */
  #killedBefore({ purpose }: Entry): Run<Input>[] {
    return this.experience.runs.filter(
      (run) => run.status === 'killed' && begunAfterCancel(run).some((entry) => entry.purpose === purpose),
    )
  }
}

export const sayKilled =
  "End as killed once a cancel has stopped the work. In asyncJob, let the abort's error through, or return { status: 'killed', output }."

/** Whether a cancelled run was seen to do less than it does when it is left alone. */
export function tookEffect<Input>(
  { status, history, input }: Run<Input>,
  experience: Experience<Input>,
): boolean {
  if (status !== 'killed') return false
  const usual = experience.leftAloneWith(input)[0] ?? experience.runs.find((run) => run.leftAlone)
  if (!usual) return experience.durationMs === Infinity
  // An interval beside other waits is likely a heartbeat, which stops however the work ends.
  const all = waitsIn(usual.history)
  const waits = all.every(({ repeats }) => repeats) ? all : all.filter(({ repeats }) => !repeats)
  const skipped = (wait: Entry) => !history.some((entry) => isAt(entry, wait))
  return stoppedOneOf(waits, history) || (usual.input === input && waits.some(skipped))
}

function begunAfterCancel({ history }: Run<unknown>): Entry[] {
  return history.filter(({ atCancel, isWait }) => isWait && atCancel === 'not begun')
}
