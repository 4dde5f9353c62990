import type { JobOutcome, OutputLog } from '../../../actors/index.js'
import type { Enclosure } from '../../sandbox/enclosure.js'
import { unstarted } from './ending.js'
import { exitCodeOf } from './exit-code.js'

const searchedBytes = 16 * 1024

/** The outcome of a command in a sandbox, with what the sandbox had to do with it. */
export function outcomeIn(
  enclosure: Enclosure,
  outcome: JobOutcome,
  log: OutputLog,
  hasBegun: boolean,
): JobOutcome {
  if (outcome.status === 'killed') return outcome
  const output = endsOf(log)
  if (!hasBegun) return output ? unstarted(enclosure.failure(output)) : outcome
  const denial = enclosure.denial(output, Boolean(exitCodeOf(outcome)))
  return denial ? { ...outcome, detail: `${outcome.detail}; ${denial}` } : outcome
}

function endsOf(log: OutputLog): string {
  const kept = log.kept()
  const [first, last] = [kept[0], kept.at(-1)]
  if (!first || !last) return ''
  const headEnd = Math.min(first.to, first.from + searchedBytes)
  const tailStart = Math.max(headEnd, last.from, last.to - searchedBytes)
  return Buffer.concat([log.bytes(first.from, headEnd), log.bytes(tailStart, last.to)]).toString()
}
