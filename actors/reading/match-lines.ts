// The one iterator of a job's matching lines. It serves `watch`, `job.matched`, `notify_on` and readiness by pattern.
import { isTerminal } from '../../machines/contract/job.js'
import type { MatchedLine, OutputLog, Pattern } from '../../machines/contract/output.js'
import { logOf } from '../output/job-output.js'
import { compilePattern, LineScanner, overlapBytes, yieldToEventLoop } from '../output/line-scanner.js'
import { keptFrom } from '../output/ranges.js'
import { lineFeed } from '../output/utf8.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { now } from '../timer.js'
import { nextChange, pauseFor } from './next-change.js'
import { Settling } from './settling.js'

/** The last line that matched, and the patterns that have been told of it. A restored actor goes on from here. */
export interface Mark {
  offset: number
  names: string[]
}

export interface Watch {
  patterns: Readonly<Record<string, Pattern>>
  from: Mark | undefined
  matched(name: string, line: string, mark: Mark): void
}

export interface LineSearch extends Pick<Watch, 'patterns' | 'from'> {
  /** A line that has had no end for this long, such as a prompt, is matched as it stands. */
  unfinishedMs: number
}

/** The `unfinishedMs` of those who follow a job for long. */
export const unfinishedLineMs = 500

export async function matchLines(runtime: Runtime, job: JobRecord, watch: Watch, signal: AbortSignal) {
  for await (const { name, line, mark } of settledMatches(
    runtime,
    job,
    { ...watch, unfinishedMs: unfinishedLineMs },
    signal,
  )) {
    if (signal.aborted) return
    watch.matched(name, line.text, mark)
  }
}

/**
 * Gives each pattern's lines once, in the order of the output, as they settle. It ends with the job's output, or after the
 * step in which the signal aborts.
 */
export async function* settledMatches(
  runtime: Runtime,
  job: JobRecord,
  search: LineSearch,
  signal: AbortSignal,
) {
  const matchers = await Promise.all(
    Object.entries(search.patterns).map(async ([name, each]) => ({
      name,
      matcher: await compilePattern(each),
    })),
  )
  const settling = new Settling(job, () => logOf(job.output))
  let mark = search.from ?? { offset: 0, names: [] }
  const stepBytes = Math.min(...matchers.map(({ matcher }) => matcher.stepBytes), 64 * 1024)

  for await (const { log, from, to, lineStart, firstLineEnd } of steps(
    runtime,
    job,
    mark.offset,
    { ...search, stepBytes },
    signal,
  )) {
    const found = matchers.flatMap((each) => {
      const lines: MatchedLine[] = []
      for (const scanner = new LineScanner(each.matcher, from, to); scanner.isBehind(to);)
        lines.push(...scanner.next(log))
      return lines.map((line) => ({
        ...each,
        line,
        at: line.offset < firstLineEnd ? lineStart : line.offset,
      }))
    })
    for (const { name, matcher, line: candidate, at } of found.sort((one, other) => one.at - other.at)) {
      const told = at === mark.offset ? mark.names : []
      if (told.includes(name)) continue
      const waitMs = settling.msLeft(candidate, now(runtime.clock))
      if (waitMs > 0) await pauseFor(runtime, job, signal, waitMs)
      if (waitMs > 0 && signal.aborted) return
      const line = settling.unlessErased(candidate, matcher)
      if (line) yield { name, line, mark: (mark = { offset: at, names: [...told, name] }) }
    }
  }
}

/** Cuts the output into bounded runs of whole lines as it arrives. A line that is longer than a step comes in pieces that overlap. */
async function* steps(
  runtime: Runtime,
  job: JobRecord,
  start: number,
  { unfinishedMs, stepBytes }: { unfinishedMs: number; stepBytes: number },
  signal: AbortSignal,
) {
  let [offset, lineStart, scannedTo] = [start, start, start]
  let dueAt: number | undefined
  const step = (log: OutputLog, to: number, firstLineEnd = to) => {
    scannedTo = to
    dueAt = undefined
    return { log, from: offset, to, lineStart, firstLineEnd }
  }
  do {
    const log = logOf(job.output)
    const { from, to } = keptFrom(log, offset)
    if (from > offset) lineStart = offset = from
    const bytes = log.bytes(from, Math.min(to, from + stepBytes))
    const end = from + bytes.length
    const wholeLines = bytes.lastIndexOf(lineFeed) + 1
    const isUnseen = scannedTo < end && bytes.length > 0
    if (isUnseen && wholeLines === 0) dueAt ??= now(runtime.clock) + unfinishedMs
    if (wholeLines > 0) {
      yield step(log, from + wholeLines, from + bytes.indexOf(lineFeed) + 1)
      lineStart = offset = from + wholeLines
    } else if (end < log.size) {
      yield step(log, end)
      offset = end < to ? end - overlapBytes : end
    } else if (isUnseen && (isTerminal(job.status) || now(runtime.clock) >= dueAt!)) {
      yield step(log, end)
    } else if (job.live) {
      await nextChange(runtime, job, signal, dueAt === undefined ? dueAt : dueAt - now(runtime.clock))
      continue
    } else return
    // A flood, or a `readOutput` that always has more, would otherwise starve the event loop.
    await yieldToEventLoop(bytes.length > stepBytes / 2 || job.output?.isPolled === true)
  } while (!signal.aborted)
}
