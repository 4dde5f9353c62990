import { setTimeout as sleep } from 'node:timers/promises'
import * as z from 'zod'
import { JobError, type JobSnapshot } from '../../../actors/index.js'
import { findJob, grantWait, jobId, limitOf, sourceOf, waitArgument, type ToolContext } from './context.js'
import { ctrlC, ctrlD, hasArrows, keyFor, textAsMeant, withApplicationArrows, withEnter } from './keys.js'
import { readPattern } from './pattern.js'
import { answerWithReply, awaitReply, type ReplyResult } from './reply.js'
import { screenOf } from './screen.js'
import { extentOf } from './shown.js'
import { defineTool, type Answer } from './tool.js'
import { firstThatFits } from './wording.js'

export interface InputAnswer extends Answer {
  job: JobSnapshot
  bytes: number
  /** These two are there if the call waited. */
  result?: ReplyResult
  output?: string
}

const pauseMs = 1000
/** Some programs take all that one read gives them for one key. */
const keyGapMs = 20

export function jobInputTool(context: ToolContext) {
  const { jobs, owner } = context
  return defineTool(context.closed, {
    // What is typed into a shell or a REPL is run as surely as a command is.
    effect: 'runs',
    description:
      'Types into a job that was started with tty or stdin. The text "\\u0003" alone is Ctrl-C, for any command.',
    shape: {
      job_id: jobId,
      text: z.string().optional().describe('End a line with a newline.'),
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
      const reading = pattern === undefined ? undefined : readPattern(pattern)
      // A bad pattern is refused before anything is typed.
      if (reading) await jobs.filter(id, reading.pattern, owner, { to: 0 })
      const meant = [textAsMeant(text), ...keys.map(keyFor)].filter(Boolean)
      // Without a terminal, Ctrl-D can only mean the end of the input.
      if (!job.terminal && meant.at(-1) === ctrlD) close = Boolean(meant.pop())
      const strokes = job.terminal ? await forTerminal(context, id, meant) : forPipe(meant, text ? 1 : 0)

      signal.throwIfAborted()
      const offset = extentOf(sourceOf(context, id)).size
      for (const stroke of strokes.slice(0, -1)) {
        send(context, job, stroke, false)
        await sleep(keyGapMs)
      }
      send(context, job, strokes.at(-1) ?? '', close)

      const bytes = Buffer.byteLength(meant.join(''))
      const remark = remarkOn(job, meant, close, keys.length > 0)
      const sent = `sent ${bytes} ${bytes === 1 ? 'byte' : 'bytes'} to job ${id}${remark}`
      if (!(wait ?? Boolean(timeout_ms)) && !reading) {
        return { job, bytes, text: firstThatFits(job, limitOf(context, job), sent) }
      }

      const { ms, notes } = grantWait(context, timeout_ms)
      const line = reading && { pattern: reading.pattern, offset, typed: text }
      const result = await awaitReply(context, id, { timeoutMs: ms, pauseMs, line }, signal)
      const why = whyReturned(result, reading !== undefined, ms)
      const around = { before: [sent], after: [...why, ...notes, ...(reading?.notes ?? [])] }
      return { bytes, result, ...(await answerWithReply(context, id, around, signal)) }
    },
  })
}

/** With no terminal to translate it, Enter is a line feed. The text stays as it is. */
function forPipe(meant: string[], firstKey: number): string[] {
  return meant.map((stroke, index) => (index >= firstKey && stroke === '\r' ? '\n' : stroke))
}

async function forTerminal(context: ToolContext, id: string, meant: string[]): Promise<string[]> {
  const strokes = meant.map(withEnter)
  if (!strokes.some(hasArrows)) return strokes
  const { hasApplicationArrows } = await screenOf(sourceOf(context, id))
  return hasApplicationArrows ? strokes.map(withApplicationArrows) : strokes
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
  Object.assign(context.memory.of(job.id), { answeredTo: size, toldOfPrompt: false })
}

function remarkOn(job: JobSnapshot, meant: string[], close: boolean | undefined, hasKeys: boolean): string {
  const last = meant.at(-1) ?? ''
  if (close) return job.terminal ? ' and ended its input' : ' and closed its stdin'
  if (last === ctrlC) return ' (Ctrl-C)'
  const isOpenLine = job.kind !== 'subagent' && !hasKeys && /\P{Cc}$/u.test(last) && !last.includes('\x1b')
  return isOpenLine ? ', with no newline at the end' : ''
}

function whyReturned(result: ReplyResult, forLine: boolean, ms: number): string[] {
  const unmet = forLine ? ' before a line matched' : ''
  if (result === 'prompt') return [`(it has gone quiet at what looks like a prompt${unmet})`]
  if (result === 'quiet') return ['(it has gone quiet; more may follow)']
  if (result === 'timed-out') return [`(timed out after ${ms} ms${unmet})`]
  return result === 'finished' && forLine ? [`(it finished${unmet})`] : []
}
