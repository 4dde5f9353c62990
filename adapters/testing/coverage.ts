import type { TerminalStatus } from '../../actors/index.js'
import { tookEffect } from './cancel-effect.js'
import type { Experience } from './experience.js'
import type { ProducerCheck } from './options.js'
import { rules, type Rule } from './rules.js'

/** What a check that passed has exercised. */
export interface ProducerCoverage {
  seed: number
  runs: number
  /** The other runs are those whose `run()` threw. */
  endings: Record<TerminalStatus, number>
  /** The runs that were cancelled before their end, and of those the ones that were cut short. */
  cancels: { sent: number; tookEffect: number }
  restarts: number
  /** The pass says nothing of these. */
  unchecked: { rule: string; why: string }[]
}

export function coverageOf<Input>(
  check: ProducerCheck<Input>,
  experience: Experience<Input>,
  seed: number,
  whyNoCancelEffect: string | undefined,
): ProducerCoverage {
  const { runs, restarts, takesInput, persists } = experience
  const count = (status: TerminalStatus) => runs.filter((run) => run.status === status).length
  const cancelled = runs.filter((run) => run.cancelled)
  const effective = cancelled.filter((run) => tookEffect(run, experience))

  const whyNoSuccess = check.expectsFailure ? 'expectsFailure is set' : 'the work outlasts settleWithinMs'
  const whyNoRestart = check.openStore
    ? 'no restart was possible: openStore must open the same store each time'
    : 'openStore is not given'
  const unrestarted = persists && restarts === 0 && whyNoRestart
  const whys: Partial<Record<Rule, string | false | undefined>> = {
    cancelTakesEffect: whyNoCancelEffect,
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
