import type { TerminalStatus } from '../../actors/index.js'
import type { Entry } from './history.js'
import { Leftovers } from './leftovers.js'
import type { Rule } from './rules.js'
import type { Schedule } from './schedule.js'
import type { Activity } from './tracing/resource.js'

/** What came of a trial that broke no rule. */
export interface Run<Input> {
  input: Input
  schedule: Schedule
  /** Undefined if `run()` threw. */
  status: TerminalStatus | undefined
  detail: string | undefined
  /** A cancel came before the end. */
  cancelled: boolean
  /** What the work did about it. */
  response: Activity
  /** Nothing that the schedule did could have changed the ending. */
  leftAlone: boolean
  tookMs: number
  output: string
  history: Entry[]
}

/** What one trial passes on to the next. */
export class Experience<Input> {
  readonly runs: Run<Input>[] = []
  readonly leftovers = new Leftovers()
  /** How long the work took when it was first left alone. `Infinity` if it did not end. */
  durationMs: number | undefined
  /** For each rule, the first reason why it was checked only in part. */
  readonly doubts: Partial<Record<Rule, string | undefined>> = {}
  /** A violation has been found, and may have left resources open for good. */
  shrinking = false
  takesInput = false
  persists = false
  /** Each store that `openStore` gives has the records of the last. */
  storeLasts = false
  restarts = 0
  /** Some run got through all of `expectedOutput`. */
  gaveAllOutput = false

  leftAloneWith(input: Input): Run<Input>[] {
    return this.runs.filter((run) => run.leftAlone && Object.is(run.input, input))
  }

  doubt(rule: Rule, why: string | undefined): void {
    this.doubts[rule] ??= why
  }

  /** The output, if runs that are left alone agree on it. */
  usualOutput(input: Input): string | undefined {
    const [first, ...others] = this.leftAloneWith(input)
    return others.length > 0 && others.every(({ output }) => output === first!.output)
      ? first!.output
      : undefined
  }

  /** The fastest is the one that the machine's load has touched least. */
  paceMs(input: Input): number {
    const times = this.leftAloneWith(input).map(({ tookMs }) => tookMs)
    return times.length > 0 ? Math.min(...times) : (this.durationMs ?? Infinity)
  }
}
