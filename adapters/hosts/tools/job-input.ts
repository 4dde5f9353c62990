import { setTimeout as sleep } from 'node:timers/promises'
import * as z from 'zod'
import { JobError, type JobSnapshot } from '../../../actors/index.js'
import { findJob, grantWait, jobId, limitOf, sourceOf, waitArgument, type ToolContext } from './context.js'
import {
  asPaste,
  ctrlC,
  ctrlD,
  hasArrows,
  isSeveralLines,
  keyFor,
  textAsMeant,
  withApplicationArrows,
  withEnter,
} from './keys.js'
import { readPattern } from './pattern.js'
import { answerWithReply, awaitReply, skipSeenOutput, whyReturned, type ReplyResult } from './reply.js'
import { screenOf } from './screen.js'
import { extentOf } from './shown.js'
import { defineTool, type Answer } from './tool.js'
import { firstThatFits } from './wording.js'

/** What `job_input` resolves to. */
export interface InputAnswer extends Answer {
  /** The job, as it was when the call answered. */
  job: JobSnapshot
  /** How many bytes were sent. */
  bytes: number
  /** Why the wait for a reply ended, if the call waited. */
  result?: ReplyResult
  /** The job's reply, if the call waited. */
  output?: string
}

const pauseMs = 1000
/** Some programs take all that one read gives them for one key. */
const keyGapMs = 20

export function jobInputTool(context: ToolContext) {
  return defineTool(context.closed, {
    // What is typed into a shell or a REPL is run as surely as a command is.
    effect: 'runs',
    description: 'Types into a background job. The text "\\u0003" alone is Ctrl-C, for any command.',
    shape: {
      job_id: jobId,
      text: z.string().optional().describe('End a line with a newline. Several lines are a paste.'),
      keys: z
        .array(z.string())
        .max(100)
        .optional()
        .describe('Pressed after text: enter, tab, escape, up, down, left, right, ctrl-d and so on.'),
      close: z.boolean().optional().describe('Then ends the input.'),
      wait: z.boolean().optional().describe('Then waits for a prompt or a pause, and gives the reply.'),
      pattern: z.string().optional().describe('Waits for a line of the reply that matches, instead.'),
      timeout_ms: waitArgument(context),
    },
    async call(
      { job_id, text = '', keys = [], close, wait, pattern, timeout_ms },
      signal,
    ): Promise<InputAnswer> {
      if (!text && keys.length === 0 && !close) {
        throw new JobError('invalid-argument', 'invalid text: give some, or close: true, or keys')
      }
      const job = findJob(context, job_id)
      const { id } = job
      // A bad pattern is refused before anything is typed.
      const reading = pattern === undefined ? undefined : await readPattern(sourceOf(context, id), pattern)
      const meant = [textAsMeant(text), ...keys.map(keyFor)].filter(Boolean)
      // Without a terminal, Ctrl-D can only mean the end of the input.
      if (!job.terminal && meant.at(-1) === ctrlD) close = Boolean(meant.pop())
      const { strokes, isPaste } = job.terminal
        ? await forTerminal(context, id, meant)
        : { strokes: forPipe(meant, text ? 1 : 0), isPaste: false }

      signal.throwIfAborted()
      const awaitsReply = (wait ?? Boolean(timeout_ms)) || reading !== undefined
      const skipped = awaitsReply ? skipSeenOutput(context, id) : []
      const offset = extentOf(sourceOf(context, id)).size
      for (const stroke of strokes.slice(0, -1)) {
        send(context, job, stroke, false)
        await sleep(keyGapMs)
      }
      send(context, job, strokes.at(-1) ?? '', close)

      const bytes = Buffer.byteLength(meant.join(''))
      const remark = remarkOn(job, meant, close, keys.length > 0)
      const sent = `sent ${bytes} ${bytes === 1 ? 'byte' : 'bytes'} to job ${id}${isPaste ? ' as a paste' : ''}${remark}`
      if (!awaitsReply) {
        return { job, bytes, text: firstThatFits(job, limitOf(context, job), sent) }
      }

      const { ms, notes } = grantWait(context, timeout_ms)
      const line = reading && { pattern: reading.pattern, offset, typed: job.terminal ? text : '', isPaste }
      const result = await awaitReply(context, id, { timeoutMs: ms, pauseMs, line }, signal)
      const why = whyReturned(result, reading !== undefined, ms)
      const around = {
        before: [sent, ...skipped],
        after: [...why, ...notes, ...(reading?.notes(result === 'matched') ?? [])],
      }
      return { bytes, result, ...(await answerWithReply(context, id, around, signal)) }
    },
  })
}

/** With no terminal to translate it, Enter is a line feed. The text stays as it is. */
function forPipe(meant: string[], firstKey: number): string[] {
  return meant.map((stroke, index) => (index >= firstKey && stroke === '\r' ? '\n' : stroke))
}

/** The program's own output says in which form it expects the arrows and a paste. */
async function forTerminal(context: ToolContext, id: string, meant: string[]) {
  const [first = '', ...rest] = meant
  const needsModes = isSeveralLines(first) || meant.some(hasArrows)
  const screen = needsModes ? await screenOf(sourceOf(context, id)) : undefined
  const isPaste = isSeveralLines(first) && Boolean(screen?.hasBracketedPaste)
  const strokes = isPaste ? [...asPaste(first), ...rest] : meant.map(withEnter)
  return { strokes: screen?.hasApplicationArrows ? strokes.map(withApplicationArrows) : strokes, isPaste }
}

function send(context: ToolContext, job: JobSnapshot, text: string, close: boolean | undefined): void {
  const { size } = extentOf(sourceOf(context, job.id))
  try {
    context.jobs.input(job.id, text, context.owner, { close })
  } catch (error) {
    // A refusal with a cause is the producer's own, and says what is wrong.
    if (!(error instanceof JobError) || error.cause) throw error
    const isLive = context.jobs.get(job.id, context.owner).finishedAt === undefined
    const next = isLive
      ? 'bash takes input only with stdin: true or tty: true'
      : 'job_output gives its output'
    throw new JobError(error.code, `${error.message} (${next})`)
  }
  // Its quiet counts from now, and whatever it waits for next is news.
  const fresh = { quiet: undefined, toldOfPrompt: false, toldOfQuiet: false, repliedAt: undefined }
  Object.assign(context.memory.of(job.id), { answeredTo: size, ...fresh })
}

function remarkOn(job: JobSnapshot, meant: string[], close: boolean | undefined, hasKeys: boolean): string {
  const last = meant.at(-1) ?? ''
  if (close) return job.terminal ? ' and ended its input' : ' and closed its stdin'
  if (last === ctrlC) return ' (Ctrl-C)'
  const isOpenLine = job.kind !== 'subagent' && !hasKeys && /\P{Cc}$/u.test(last) && !last.includes('\x1b')
  return isOpenLine ? ', with no newline at the end' : ''
}
