// Waits for a matching line that tells of the job's present state, such as a watcher's result for the latest edit.
import { setTimeout as sleep } from 'node:timers/promises'
import type { JobSnapshot, JobWatch, MatchedLine } from '../../../actors/index.js'
import { withEither } from '../../flow/with-either.js'
import { idleShare, type Activity } from './activity.js'
import { lastMatches, type Search } from './search.js'
import { extentOf, startOfLastLines, type Source } from './shown.js'

/**
 * - `current`: the job came to rest after the line, and has done nothing since.
 * - `busy`: it has not come to rest, so a later match may follow.
 * - `followed`: it printed more, after a pause or after the call began.
 * - `outdated`: the line is from before the call and new work came after it, as when a watcher has seen an edit. Such a line
 *   does not count.
 */
type Verdict = 'current' | 'busy' | 'followed' | 'outdated'

/** `idle` says that the job worked again after its last match, and came to rest without another. */
export type LineWatch = (JobWatch | { result: 'idle'; snapshot: JobSnapshot }) & {
  /** The latest match, if that is not the answer: the model has seen it, or the job has worked since. */
  earlier?: MatchedLine & { wasShown: boolean }
  /** The line was printed well before the call, so its age is worth telling. */
  isOld?: boolean
  verdict?: Verdict
  /** Where the output of the job's latest stretch of work begins. */
  newFrom?: number
}

const pollMs = 100
const oldAfterMs = 1000
/** A line that has yet to settle is among this many of the last. */
const rowsInPlay = 200
/** Even the shortest wait looks at what is there already. */
const leastSearchMs = 2000
/** How long a job that never rests keeps its line from counting. */
const patienceMs = 3000
/** New work may pause, as a test that waits does. It is over after this much quiet, or the longer time if it was hard work. */
const overAfterMs = { light: 2000, hard: 5000 }
/** A line in a log or a heartbeat takes less CPU time than this. */
const hardWorkMs = 100

/**
 * Only the latest match can count, and only if the model has not been shown it. It counts once the job is at rest, since
 * until then the job may be working on a later result. With `offset`, any line from there on counts at once.
 */
export async function waitForLine(
  source: Source,
  activity: Activity,
  search: Search,
  timeoutMs: number,
  offset: number | undefined,
): Promise<LineWatch> {
  const { jobs, id, owner } = source
  const dueAt = performance.now() + timeoutMs
  const leftMs = () => Math.max(1, dueAt - performance.now())
  const { size } = extentOf(source)
  const calledAt = jobs.now()
  activity.reset()

  let line = await latestMatch(source, search, timeoutMs, offset ?? 0)
  const seenTo = line && offset === undefined ? await seenPartOf(source, search, line) : undefined
  if (!line || seenTo !== undefined) {
    const from = seenTo ?? Math.max(offset ?? 0, startOfLastLines(source, rowsInPlay))
    const watch = await jobs.watch(id, leftMs(), owner, { ...search, offset: from })
    if (watch.result !== 'matched') return { ...watch, ...(line && { earlier: { ...line, wasShown: true } }) }
    line = (await latestMatch(source, search, leftMs(), watch.line.offset)) ?? watch.line
  }

  const { line: latest, verdict } =
    offset === undefined
      ? await judge(source, activity, search, line, { dueAt, size })
      : { line, verdict: 'current' as const }
  const snapshot = jobs.get(id, owner)
  const newFrom = await startOfNewOutput(source, activity, search, latest, verdict, size)
  if (verdict !== 'outdated') {
    return {
      result: 'matched',
      line: latest,
      snapshot,
      newFrom,
      isOld:
        (latest.writtenAt ?? (latest.nextOffset <= size ? -Infinity : calledAt)) <= calledAt - oldAfterMs,
      verdict,
    }
  }
  const result = performance.now() < dueAt ? 'idle' : 'timed-out'
  return { result, snapshot, newFrom, earlier: { ...latest, wasShown: false } }
}

/**
 * A job can be seen to wait for input before its matching line has settled. This gives such a line the time to count,
 * so that the prompt does not hide it.
 */
export async function letMatchSettle(
  source: Source,
  search: Search,
  from: number,
  counts: (line: MatchedLine) => boolean,
): Promise<void> {
  const [latest] = (await lastMatches(source, search, 1, from)).lines
  if (latest && counts(latest)) await sleep(patienceMs, undefined, { signal: search.signal })
}

/** Follows the latest match until it is known whether the job has moved on from it. `size` is the output's at the call. */
async function judge(
  source: Source,
  activity: Activity,
  search: Search,
  first: MatchedLine,
  { dueAt, size }: { dueAt: number; size: number },
): Promise<{ line: MatchedLine; verdict: Verdict }> {
  const { jobs, id, owner } = source
  let line = first
  let since = performance.now()
  let cpuAtFirst: number | undefined
  let hasWorkedHard = false
  for (; ; await sleep(pollMs, undefined, { signal: search.signal })) {
    const hasEnded = jobs.get(id, owner).finishedAt !== undefined
    const latest = (await latestMatch(source, search, dueAt - performance.now(), line.offset)) ?? line
    // Only a match after a pause renews the patience, or a job that prints nothing but matches would never answer.
    if ((activity.pauseAfter(line.nextOffset)?.offset ?? Infinity) <= latest.offset) since = performance.now()
    line = latest
    if (hasEnded) return { line, verdict: 'current' }

    const isIdle = activity.isIdle()
    const pause = activity.pauseAfter(line.nextOffset)
    const now = performance.now()
    const { cpuMs = 0, quietMs } = activity
    const sizeNow = extentOf(source).size
    cpuAtFirst ??= activity.cpuMs
    hasWorkedHard ||= cpuMs - (cpuAtFirst ?? cpuMs) >= Math.max(hardWorkMs, idleShare * (now - since))
    const hasResumed = pause !== undefined && pause.offset < sizeNow
    const hasPrintedSinceCall = line.nextOffset <= size && sizeNow > size
    // Without a pause or hard work, what follows the line may only be the rest of the same message.
    const movedOn = hasPrintedSinceCall && (hasResumed || hasWorkedHard) ? 'outdated' : 'followed'
    if (isIdle && (hasResumed || hasPrintedSinceCall)) {
      const wasHard = hasWorkedHard || cpuMs - (pause?.cpuMs ?? cpuMs) >= hardWorkMs
      if (quietMs >= overAfterMs[wasHard ? 'hard' : 'light']) return { line, verdict: movedOn }
    } else if (isIdle && !(await hasUnsettledMatch(source, search, line))) return { line, verdict: 'current' }

    if (now >= dueAt) return { line, verdict: hasResumed && (hasWorkedHard || isIdle) ? movedOn : 'busy' }
    // New work is seen through to its end, unless it is so light that it may be a heartbeat.
    const isNewWork = hasResumed || pause?.wasIdle === true
    const limitMs = isNewWork || hasPrintedSinceCall ? 2 * patienceMs : patienceMs
    if (now - since >= limitMs && !(isNewWork && hasWorkedHard)) return { line, verdict: 'busy' }
  }
}

/** The output from the pause after the previous result, or after what the model last saw, so that nothing is replayed. */
async function startOfNewOutput(
  source: Source,
  activity: Activity,
  search: Search,
  line: MatchedLine,
  verdict: Verdict,
  sizeAtCall: number,
): Promise<number> {
  const endOfRun = ({ nextOffset }: MatchedLine) => activity.pauseAfter(nextOffset)?.offset ?? nextOffset
  if (verdict === 'outdated' || verdict === 'followed')
    return line.nextOffset <= sizeAtCall ? Math.min(endOfRun(line), sizeAtCall) : endOfRun(line)
  const to = activity.pauses.findLast(({ offset }) => offset <= line.offset)?.offset
  const previous = to && (await latestMatch(source, { ...search, to }, 0, 0))
  return Math.max(previous ? endOfRun(previous) : 0, source.shown.endBefore(line.offset))
}

async function latestMatch(source: Source, search: Search, limitMs: number, from: number) {
  const limit = AbortSignal.timeout(Math.min(Math.max(Math.ceil(limitMs), leastSearchMs), 2 ** 31 - 1))
  try {
    const find = (signal: AbortSignal) => lastMatches(source, { ...search, signal, settled: true }, 1, from)
    return (await withEither(search.signal, limit, find)).lines[0]
  } catch (error) {
    if (limit.aborted) return undefined
    throw error
  }
}

/** Whether a later line matches, which has not been there for long enough to count. */
async function hasUnsettledMatch(source: Source, search: Search, line: MatchedLine): Promise<boolean> {
  const [latest] = (await lastMatches(source, search, 1, line.nextOffset)).lines
  return latest?.writtenAt !== undefined && source.jobs.now() - latest.writtenAt < patienceMs
}

/** Where the model's sight of a line ended, if what it saw matched already. A line can grow after it is seen. */
async function seenPartOf(
  { jobs, id, owner, shown }: Source,
  { pattern, signal }: Search,
  line: MatchedLine,
) {
  const to = shown.endFrom(line.offset)
  if (to === line.offset) return undefined
  if (to >= line.nextOffset) return line.nextOffset
  const { lines } = await jobs.filter(id, pattern, owner, { offset: line.offset, to, signal })
  return lines.length > 0 ? to : undefined
}
