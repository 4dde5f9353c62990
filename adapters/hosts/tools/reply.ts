// Waits for what a job says to input, or as it starts.
import { setTimeout as sleep } from 'node:timers/promises'
import type { MatchedLine } from '../../../actors/index.js'
import { within } from '../../flow/within.js'
import { sourceOf, type ToolContext } from './context.js'
import { answerWithOutput, type Notes, type OutputAnswer } from './output-answer.js'
import { promptIn } from './prompt-shapes.js'
import { promptOf, quietForMs } from './prompts.js'
import { isLive, pollMs, quietMs, untilQuiet } from './quiet.js'
import { isFullScreen, screenOf } from './screen.js'

export interface Awaited {
  timeoutMs: number
  /** Without a pattern, a pause this long ends the wait. */
  pauseMs: number
  /** A line that matches, from this offset on. What the terminal echoes of `typed` does not count. */
  line?: { pattern: string; offset: number; typed: string } | undefined
}

export type ReplyResult = 'matched' | 'prompt' | 'quiet' | 'finished' | 'timed-out'

/** After a match, the rest of the reply gets this long. */
const restMs = 500

export function awaitReply(context: ToolContext, id: string, awaited: Awaited, signal: AbortSignal) {
  const { timeoutMs, pauseMs, line } = awaited
  const startedAt = performance.now()
  const settled = async (): Promise<ReplyResult> => {
    for (; isLive(context, id); await sleep(pollMs, undefined, { signal })) {
      const waitedMs = performance.now() - startedAt
      if (promptOf(context, id, line ? quietForMs.wait : quietForMs.reply)) return 'prompt'
      if (!line && Math.min(waitedMs, quietMs(context, id)) >= pauseMs) return 'quiet'
      if (waitedMs >= timeoutMs) return 'timed-out'
    }
    return 'finished'
  }
  if (!line) return settled()
  const matched = untilLine(context, id, line, timeoutMs, signal)
  // The search alone says that the job has ended, since the last line may match.
  return Promise.race([matched, settled().then((result) => (result === 'prompt' ? result : matched))])
}

/** What is new. Of a full-screen program that would be a jumble, so it is the screen. */
export async function answerWithReply(
  context: ToolContext,
  id: string,
  { raw, ...notes }: Notes & { raw?: boolean | undefined },
  signal: AbortSignal,
): Promise<OutputAnswer> {
  const source = sourceOf(context, id)
  const screen = !raw && isFullScreen(source) ? await screenOf(source) : undefined
  signal.throwIfAborted()
  if (screen) context.jobs.read(id, context.owner, { maxBytes: 1 })
  return answerWithOutput(source, { screen, raw }, notes)
}

async function untilLine(
  context: ToolContext,
  id: string,
  { pattern, offset: start, typed }: NonNullable<Awaited['line']>,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<ReplyResult> {
  const { jobs, owner } = context
  const dueAt = performance.now() + timeoutMs
  const isEcho = echoesOf(jobs.get(id, owner).terminal ? typed : '', start)
  const next = (offset: number) =>
    jobs.watch(id, Math.max(1, dueAt - performance.now()), owner, { pattern, offset, signal })
  for (let offset = start; ;) {
    const first = await next(offset)
    if (first.result !== 'matched') return first.result
    await within(
      restMs,
      untilQuiet(context, id, 2 * pollMs, signal).catch(() => {}),
    )
    // Again, for the line may have been half written.
    const again = await next(offset)
    const { line } = again.result === 'matched' ? again : first
    if (!isEcho(line)) return 'matched'
    offset = line.nextOffset
  }
}

/** Each line that was typed is echoed once: alone or after a prompt, or in pieces if it is the first and is wrapped. */
function echoesOf(typed: string, start: number): (line: MatchedLine) => boolean {
  const unseen = typed
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .filter(Boolean)
  return ({ text, offset }) => {
    const shown = text.trim()
    const index = unseen.findIndex((line, index) => {
      if (index === 0 && offset <= start && line.includes(shown)) return true
      return shown === line || (shown.endsWith(line) && promptIn(shown.slice(0, -line.length)) !== undefined)
    })
    if (index >= 0) unseen.splice(index, 1)
    return index >= 0
  }
}
