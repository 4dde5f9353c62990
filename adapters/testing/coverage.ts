import type { TerminalStatus } from '../../actors/index.js'
import { tookEffect } from './cancel-verdict.js'
import type { Experience } from './experience.js'
import type { ProducerCheck } from './options.js'
import { rules, type Rule } from './rules.js'

/** What a check that passed has seen, and what it could not show. */
export interface ProducerCoverage {
  /** Pass this as the option `seed` to play the same schedules again. */
  seed: number
  /** The number of runs, not counting those in which the check made something fail. */
  runs: number
  /** How many of those runs had each ending. A run whose `run()` threw has none. */
  endings: Record<TerminalStatus, number>
  /** `sent` counts the runs that were cancelled before their end, and `tookEffect` those of them that were cut short. */
  cancels: { sent: number; tookEffect: number }
  /** How often a new host took the work over. */
  restarts: number
  /** The rules that were not shown to hold in full. Each `why` says what is missing. */
  unchecked: { rule: string; why: string }[]
}

export function coverageOf<Input>(
  check: ProducerCheck<Input>,
  experience: Experience<Input>,
  seed: number,
): ProducerCoverage {
  // A failure that the kit brought about says nothing of how the work ends.
  const runs = experience.runs.filter((run) => !run.schedule.fault)
  const { restarts, takesInput, persists, doubts } = experience
  const count = (status: TerminalStatus) => runs.filter((run) => run.status === status).length
  const cancelled = runs.filter((run) => run.cancelled)
  const effective = cancelled.filter((run) => tookEffect(run, experience))

  const whyNoSuccess = check.expectsFailure
    ? 'expectsFailure is set; also check work that succeeds'
    : 'the work outlasts settleWithinMs; also check work that ends sooner'
  const whyNoRestart = check.openStore
    ? 'no restart was possible: openStore must open the same store each time'
    : 'openStore is not given'
  const unseenEffect =
    effective.length === 0 &&
    'no cancel was seen to cut the work short; also check work that goes on until it is cancelled'
  const whyNoEffect = check.ignoresCancel ? 'ignoresCancel is set' : unseenEffect
  const unrestarted = persists && restarts === 0 && whyNoRestart
  const whys: Partial<Record<Rule, string | false | undefined>> = {
    cancelTakesEffect: whyNoEffect || doubts.cancelTakesEffect,
    noRetryAfterCancel: whyNoEffect,
    endsKilled: whyNoEffect,
    settlesAfterFault: doubts.settlesAfterFault,
    succeeds: !runs.some((run) => run.leftAlone && run.status === 'completed') && whyNoSuccess,
    faithfulReads: check.expectedOutput === undefined && 'expectedOutput is not given',
    inputArrives: takesInput && check.inputText === undefined && 'inputText is not given',
    handsOver: unrestarted,
    releasedAtDetach: unrestarted,
    survivesRestart: unrestarted,
    startsOnce: unrestarted,
  }
  return {
    seed,
    runs: runs.length,
    endings: { completed: count('completed'), failed: count('failed'), killed: count('killed') },
    cancels: { sent: cancelled.length, tookEffect: effective.length },
    restarts,
    unchecked: Object.entries(whys).flatMap(([rule, why]) => (why ? { rule: rules[rule as Rule], why } : [])),
  }
}
