// Waits for what a job says to input, or as it starts.
import { setTimeout as sleep } from 'node:timers/promises'
import { within } from '../../flow/within.js'
import { sourceOf, type ToolContext } from './context.js'
import { isEcho, type Typing } from './echo.js'
import { letMatchSettle } from './line-wait.js'
import { answerWithOutput, type Notes, type OutputAnswer } from './output-answer.js'
import { isWaiting, quietForMs, stays } from './prompts.js'
import { isLive, pollMs, quietMs, untilQuiet } from './quiet.js'
import { fullScreenOf } from './screen.js'
import { extentOf } from './shown.js'

export interface Awaited {
  timeoutMs: number
  /** Without a pattern, a pause this long ends the wait. */
  pauseMs: number
  /** A line that matches, from this offset on. What the terminal echoes of `typed` does not count. */
  line?: (Typing & { pattern: string }) | undefined
}

export type ReplyResult = 'matched' | 'prompt' | 'quiet' | 'finished' | 'timed-out'

/** After a match, the rest of the reply gets this long. */
const restMs = 500
/** A prompt or a banner of this size may be repeated before a reply. */
const mostRepeatedBytes = 1000

export function awaitReply(context: ToolContext, id: string, awaited: Awaited, signal: AbortSignal) {
  const { timeoutMs, pauseMs, line } = awaited
  const startedAt = performance.now()
  const settled = async (): Promise<ReplyResult> => {
    for (; isLive(context, id); await sleep(pollMs, undefined, { signal })) {
      const waitedMs = performance.now() - startedAt
      if (await stays(() => isWaiting(context, id, line ? quietForMs.wait : quietForMs.reply), signal)) {
        context.memory.of(id).repliedAt = extentOf({ ...context, id }).size
        return 'prompt'
      }
      if (!line && Math.min(waitedMs, quietMs(context, id)) >= pauseMs) return 'quiet'
      if (waitedMs >= timeoutMs) return 'timed-out'
    }
    return 'finished'
  }
  if (!line) return settled()
  const matched = untilLine(context, id, line, timeoutMs, signal)
  const prompted = async (): Promise<ReplyResult> => {
    const source = sourceOf(context, id)
    await letMatchSettle(
      source,
      { pattern: line.pattern, signal },
      line.offset,
      (found) => !isEcho(source, line, found),
    )
    return 'prompt'
  }
  // The search alone says that the job has ended, since the last line may match.
  return Promise.race([matched, settled().then((result) => (result === 'prompt' ? prompted() : matched))])
}

/** The line that says why a wait is over, unless the rest of the answer shows it. */
export function whyReturned(result: ReplyResult | 'idle', forLine: boolean, ms: number): string[] {
  const unmet = forLine ? ' before a line matched' : ''
  if (result === 'prompt') return [`(it is waiting for input${forLine ? ', and no line has matched' : ''})`]
  if (result === 'idle') return ['(it worked again, and came to rest without a new match)']
  if (result === 'quiet') return ['(it has gone quiet; more may follow)']
  if (result === 'timed-out') return [`(timed out after ${ms} ms${unmet})`]
  return result === 'finished' && forLine ? [`(it finished${unmet})`] : []
}

/**
 * Waits quote output without using it up. If the model has seen how a long unread stretch ends, the reply begins after
 * it, and this gives the line that says so.
 */
export function skipSeenOutput(context: ToolContext, id: string): string[] {
  const { jobs, owner, shown } = sourceOf(context, id)
  const { cursor, size } = extentOf({ jobs, owner, id })
  if (size - cursor <= mostRepeatedBytes || shown.endFrom(size - 1) < size || !jobs.takesInput(id, owner))
    return []
  jobs.read(id, owner, { maxBytes: 1 })
  return [`(what it printed before is left out; job_output with offset ${cursor} has it)`]
}

/** What is new. Of a full-screen program that would be a jumble, so it is the screen. */
export async function answerWithReply(
  context: ToolContext,
  id: string,
  { raw, ...notes }: Notes & { raw?: boolean | undefined },
  signal: AbortSignal,
): Promise<OutputAnswer> {
  const source = sourceOf(context, id)
  const screen = raw ? undefined : await fullScreenOf(source)
  signal.throwIfAborted()
  if (screen) context.jobs.read(id, context.owner, { maxBytes: 1 })
  return answerWithOutput(source, { screen, raw }, notes)
}

async function untilLine(
  context: ToolContext,
  id: string,
  { pattern, ...typing }: NonNullable<Awaited['line']>,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<ReplyResult> {
  const { jobs, owner } = context
  const dueAt = performance.now() + timeoutMs
  const next = (offset: number) =>
    jobs.watch(id, Math.max(1, dueAt - performance.now()), owner, { pattern, offset, signal })
  for (let offset = typing.offset; ;) {
    const first = await next(offset)
    if (first.result !== 'matched') return first.result
    await within(
      restMs,
      untilQuiet(context, id, 2 * pollMs, signal).catch(() => {}),
    )
    // Again, for the line may have been half written.
    const again = await next(offset)
    const { line } = again.result === 'matched' ? again : first
    if (!isEcho(sourceOf(context, id), typing, line)) return 'matched'
    offset = line.nextOffset
  }
}
