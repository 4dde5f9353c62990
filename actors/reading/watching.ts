// The reads that take time. None of them moves the cursor or reports an ending.
import { isTerminal } from '../../machines/contract/job.js'
import type * as Output from '../../machines/contract/output.js'
import type { Undo } from '../../machines/contract/owner.js'
import { rules } from '../../machines/validation.js'
import { checked } from '../job-error.js'
import { page } from '../output/excerpts.js'
import { logOf } from '../output/job-output.js'
import { yieldToEventLoop, compilePattern, LineScanner } from '../output/line-scanner.js'
import { byteLength, clipEnd } from '../output/utf8.js'
import { now, startDeadline } from '../timer.js'
import { settledMatches } from './match-lines.js'
import { nextChange } from './next-change.js'
import { maxBytesOf, offsetOf } from './reads.js'
import { Settling } from './settling.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { wait, waitAborted } from './waits.js'

const followPageBytes = 64 * 1024
/** A flood brings many chunks in one turn of the event loop, so a reader yields after this much even if it keeps up. */
const heavyStepBytes = 32 * 1024

/** An iterator that is dropped halfway never runs its `finally`, so its reading ends when it is garbage collected. */
const abandoned = new FinalizationRegistry<Undo>((doneReading) => doneReading())

export function filter(
  runtime: Runtime,
  job: JobRecord,
  pattern: Output.Pattern,
  options: Output.FilterOptions = {},
) {
  const doneReading = job.keepOutputReadable()
  return search(runtime, job, pattern, options).finally(doneReading)
}

async function search(
  runtime: Runtime,
  job: JobRecord,
  pattern: Output.Pattern,
  options: Output.FilterOptions,
): Promise<Output.JobSearch> {
  const maxBytes = maxBytesOf(options)
  const to = options.to === undefined ? Infinity : checked('to', options.to, rules.count)
  const matcher = await compilePattern(pattern)
  const scanner = new LineScanner(matcher, offsetOf(options), to)
  const log = logOf(job.output)
  const settling = new Settling(job, () => log)
  const ifSettled = (line: Output.MatchedLine) =>
    settling.msLeft(line, now(runtime.clock)) > 0 ? undefined : settling.unlessErased(line, matcher)
  const lines: Output.MatchedLine[] = []
  const found = () => ({ lines, droppedBytes: log.droppedBytes, snapshot: job.snapshot() })
  let room = maxBytes
  for (const end = log.size; ; await yieldToEventLoop(scanner.isBehind(end))) {
    if (options.signal?.aborted) throw waitAborted(options.signal)
    if (!scanner.isBehind(end)) return found()
    for (const candidate of scanner.next(log)) {
      const line = options.settled ? ifSettled(candidate) : candidate
      if (!line) continue
      const { text, offset } = line
      if (lines.length > 0 && byteLength(text) > room) return { ...found(), nextOffset: offset }
      lines.push({ ...withWriteTime(job, line), text: clipEnd(text, maxBytes) })
      room -= byteLength(text) + 1
    }
  }
}

export function follow(
  runtime: Runtime,
  job: JobRecord,
  options: Output.ScanOptions = {},
): AsyncIterableIterator<Output.OutputPage> {
  const [offset, doneReading] = [offsetOf(options), job.keepOutputReadable()]
  const follower = (async function* () {
    try {
      yield* pages(runtime, job, offset, options.signal)
    } finally {
      doneReading()
    }
  })()
  abandoned.register(follower, doneReading)
  return follower
}

async function* pages(runtime: Runtime, job: JobRecord, offset: number, signal: AbortSignal | undefined) {
  while (!signal?.aborted) {
    const log = logOf(job.output)
    // Only a change polls again, or a `readOutput` that always has more would starve the event loop.
    while (offset < log.size) {
      const isHeavy = log.size - offset > heavyStepBytes
      const next = page(log, offset, followPageBytes)
      offset = next.nextOffset
      if (next.text) yield next
      await yieldToEventLoop(isHeavy)
      if (signal?.aborted) return
    }
    if (!job.live) return
    await nextChange(runtime, job, signal)
  }
}

export async function watch(
  runtime: Runtime,
  job: JobRecord,
  timeoutMs: number,
  options: Output.WatchOptions = {},
): Promise<Output.JobWatch> {
  const { pattern, signal } = options
  if (pattern === undefined) {
    const snapshot = await wait(runtime, job, { timeoutMs, signal, marksReported: false })
    return { result: isTerminal(snapshot.status) ? 'finished' : 'timed-out', snapshot }
  }

  const timeoutOrAbort = new AbortController()
  const end = (): void => timeoutOrAbort.abort()
  const clearTimer = startDeadline(runtime.clock, checked('wait timeout', timeoutMs, rules.duration), end)
  const doneReading = job.keepOutputReadable()
  try {
    signal?.addEventListener('abort', end)
    if (signal?.aborted) throw waitAborted(signal)
    const search = { patterns: { pattern }, from: { offset: offsetOf(options), names: [] }, unfinishedMs: 0 }
    for await (const { line } of settledMatches(runtime, job, search, timeoutOrAbort.signal)) {
      if (!signal?.aborted)
        return { result: 'matched', line: withWriteTime(job, line), snapshot: job.snapshot() }
    }
    if (signal?.aborted) throw waitAborted(signal)
    const hasReadAll = isTerminal(job.status) && !timeoutOrAbort.signal.aborted
    return { result: hasReadAll ? 'finished' : 'timed-out', snapshot: job.snapshot() }
  } finally {
    doneReading()
    clearTimer()
    signal?.removeEventListener('abort', end)
  }
}

function withWriteTime(job: JobRecord, line: Output.MatchedLine): Output.MatchedLine {
  const writtenAt = job.output?.writtenAt(line.nextOffset - 1)
  return writtenAt === undefined ? line : { ...line, writtenAt }
}
