import type { OutputLog, Pattern } from '../../machines/contract/output.js'
import { logOf } from '../output/job-output.js'
import { yieldToEventLoop, compilePattern, LineScanner, overlapBytes } from '../output/line-scanner.js'
import { keptFrom } from '../output/ranges.js'
import { lineFeed } from '../output/utf8.js'
import { nextChange } from './next-change.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { isTerminal } from '../../machines/contract/job.js'
import { now } from '../timer.js'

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

const stepBytes = 64 * 1024

/** A line that has had no end for this long, such as a prompt, is matched as it stands. */
const unfinishedMs = 500

/** Tells each pattern of each line that it matches: once, and in the order of the output. */
export async function matchLines(runtime: Runtime, job: JobRecord, watch: Watch, signal: AbortSignal) {
  const matchers = await Promise.all(
    Object.entries(watch.patterns).map(async ([name, each]) => ({
      name,
      matcher: await compilePattern(each),
    })),
  )
  let mark = watch.from ?? { offset: 0, names: [] }
  /** `offset` is past the start of its line only in one that is longer than a step. */
  let { offset, offset: lineStart, offset: scannedTo } = mark
  let dueAt: number | undefined

  const scan = (log: OutputLog, to: number, firstLineEnd: number): void => {
    const found = matchers.flatMap(({ name, matcher }) => {
      const lines = []
      for (const scanner = new LineScanner(matcher, offset, to); scanner.isBehind(to);) {
        for (const line of scanner.next(log)) {
          lines.push({ name, text: line.text, at: line.offset < firstLineEnd ? lineStart : line.offset })
        }
      }
      return lines
    })
    for (const { name, text, at } of found.sort((one, other) => one.at - other.at)) {
      const told = at === mark.offset ? mark.names : []
      if (!told.includes(name)) watch.matched(name, text, (mark = { offset: at, names: [...told, name] }))
    }
    scannedTo = to
    dueAt = undefined
  }

  while (!signal.aborted) {
    const log = logOf(job.output)
    const { from, to } = keptFrom(log, offset)
    if (from > offset) lineStart = offset = from
    const bytes = log.bytes(from, Math.min(to, from + stepBytes))
    const end = from + bytes.length
    const wholeLines = bytes.lastIndexOf(lineFeed) + 1
    const isUnseen = scannedTo < end && bytes.length > 0
    if (wholeLines > 0) {
      scan(log, from + wholeLines, from + bytes.indexOf(lineFeed) + 1)
      lineStart = offset = from + wholeLines
    } else if (end < log.size) {
      scan(log, end, end)
      offset = end < to ? end - overlapBytes : end
    } else if (isUnseen && (isTerminal(job.status) || now(runtime.clock) >= (dueAt ?? Infinity))) {
      scan(log, end, end)
    } else if (job.live) {
      if (isUnseen) dueAt ??= now(runtime.clock) + unfinishedMs
      await nextChange(runtime, job, signal, dueAt === undefined ? dueAt : dueAt - now(runtime.clock))
      continue
    } else return
    // Or a `readOutput` that always has more would starve the event loop.
    await yieldToEventLoop(end < log.size || job.output?.isPolled === true)
  }
}
