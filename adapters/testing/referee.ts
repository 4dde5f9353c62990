import type { Experience } from './experience.js'
import { Ledger } from './ledger.js'
import type { ProducerCheck } from './options.js'
import type { Judge, Rule, Violation } from './rules.js'
import type { Schedule } from './schedule.js'
import { inFull, type Resource } from './tracing/resource.js'
import { afterPromises, holdsWithin } from './waits.js'

const mostNamed = 3
const awaitExit =
  'Stop a worker or a child however the work ends, and wait for its exit: it is still running when terminate() or kill() returns.'

/** Holds one trial to the rules on resources, and keeps its first violation. */
export class Referee<Input> implements Judge {
  readonly settleWithinMs: number
  readonly ledger: Ledger
  violation: Violation | undefined
  /** What the check's own functions threw: a fault of the test, not of the producer. */
  mistake: { error: unknown } | undefined
  /** False if an earlier trial's leak still shows. */
  asksIsReleased = true
  /** What was open in the background when `done` settled. */
  left: Resource[] = []
  holding: Promise<void> | undefined

  constructor(
    readonly check: ProducerCheck<Input>,
    readonly experience: Experience<Input>,
    fault: Schedule['fault'],
    readonly hasOwnJobs: () => boolean,
  ) {
    this.settleWithinMs = check.settleWithinMs ?? 1000
    this.ledger = new Ledger(this, fault, (resource) => {
      try {
        return Boolean(check.staysOpen?.(resource))
      } catch (error) {
        this.mistake ??= { error }
        return true
      }
    })
  }

  noteCancel(): void {
    this.ledger.noteCancel()
  }

  run<Result>(action: () => Result): Result {
    return this.ledger.run(action)
  }

  broke(rule: Rule, observed: string, cause?: unknown): void {
    this.violation ??= { rule, observed, cause }
  }

  awaited(): string {
    return this.ledger.held.length > 0 ? `. Still open:${listed(this.ledger.held)}` : ''
  }

  async isReleased(): Promise<boolean> {
    try {
      return !this.asksIsReleased || !this.check.isReleased || (await this.check.isReleased())
    } catch (error) {
      this.mistake ??= { error }
      return true
    }
  }

  async expectReleased(rule: Rule, when: string, cause?: unknown): Promise<void> {
    const released = this.isReleased()
    await afterPromises()
    // The registry ends a job's own jobs after `done`, and holds the outcome back until it has.
    await holdsWithin(this.settleWithinMs, () => !this.hasOwnJobs())
    this.left = this.ledger.open.filter((resource) => resource.isBackground?.())
    await this.expectNoLeaks(rule, when, cause)
    if (!(await released)) this.broke(rule, `isReleased() was false ${when}`, cause)
  }

  async expectNoLeaks(rule: Rule, when: string, cause?: unknown): Promise<void> {
    const leaks = await this.ledger.leaks(this.settleWithinMs)
    if (leaks.length === 0) return
    const hasExit = leaks.some(({ kind }) => kind === 'worker' || kind === 'process')
    const advice = rule === 'releasedAtDone' && hasExit ? `\n${awaitExit}` : ''
    this.broke(rule, `still open ${when}:${listed(leaks)}${advice}`, cause)
  }

  async expectNoPile(rule: Rule): Promise<void> {
    const piling = await this.experience.leftovers.add(this.left, this.settleWithinMs)
    if (piling) this.broke(rule, `each such run leaves one more of these behind:${listed([piling])}`)
  }

  /** `detach` is synchronous, so what it closes is given time. */
  async expectLetGo(): Promise<void> {
    if (await holdsWithin(this.settleWithinMs, () => this.ledger.held.length === 0)) return
    this.broke('releasedAtDetach', `still open after detach:${listed(this.ledger.held)}`)
  }
}

export function listed(resources: Resource[]): string {
  const lines = [...new Set(resources.map(inFull))]
  const more = lines.length > mostNamed ? [`and ${lines.length - mostNamed} more`] : []
  return [...lines.slice(0, mostNamed), ...more].map((line) => `\n  - ${line}`).join('')
}
