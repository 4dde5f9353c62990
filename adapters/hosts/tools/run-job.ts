import {
  createOutputLog,
  type JobHooks,
  type JobOutcome,
  type JobStart,
  type OutputLog,
  type OutputText,
} from '../../../actors/index.js'
import { listeningSockets } from '../../process/listeners.js'
import { bytesOf } from '../../text.js'
import { runInForeground, runToEnd } from '../../foreground.js'
import { sourceOf, type ToolContext } from './context.js'
import { answerWithOutput } from './output-answer.js'
import { escapeBytes } from './raw.js'
import { Shown } from './shown.js'
import { firstThatFits, lines, notUtf8Note, statusLine } from './wording.js'
import type { Answer } from './tool.js'

/** The value of a tool that starts work. There is a `jobId` only if the work went to the background. */
export type RunAnswer = Answer &
  ({ jobId: string; output: string } | ({ jobId?: undefined; output: string } & Omit<JobOutcome, 'output'>))

interface InPlace {
  foregroundMs: number
  raw?: boolean | undefined
  /** Lines for the answer, whatever becomes of the work. */
  notes?: string[]
}

export function startInBackground(context: ToolContext, job: JobStart, notes: string[] = []) {
  const earlierSockets = listeningSockets()
  const jobId = context.jobs.start(job)
  context.memory.of(jobId).earlierSockets = earlierSockets
  const running = { id: jobId, status: 'running' } as const
  const text = started(job, jobId)
  return {
    jobId,
    output: '',
    text: firstThatFits(running, context.outputLimitBytes, lines(text, ...notes), text),
  }
}

/** Answers in place if the work ends within `foregroundMs`, and otherwise makes a job of it. */
export function runOrPromote(
  context: ToolContext,
  job: JobStart,
  signal: AbortSignal,
  how: InPlace,
): Promise<RunAnswer> {
  const answer = answerWhenReady(context, job, signal, how)
  context.track(answer)
  return answer
}

/** For a host with no registry, and so with no `job_output` to page a long answer. */
export async function runAlone(job: JobStart, signal: AbortSignal, limitBytes: number): Promise<RunAnswer> {
  const { outcome, hooks } = await runToEnd(job, signal)
  signal.throwIfAborted()
  const { text: output } = logOf(hooks, outcome).text(0, limitBytes)
  return { ...outcome, output, text: inPlace(job, outcome, output, limitBytes) }
}

async function answerWhenReady(
  context: ToolContext,
  job: JobStart,
  signal: AbortSignal,
  { foregroundMs, raw, notes: after = [] }: InPlace,
): Promise<RunAnswer> {
  const { jobs, outputLimitBytes: limitBytes } = context
  const result = await runInForeground(job, signal, { afterMs: foregroundMs, start: jobs.start })
  const waited = `still running after ${foregroundMs} ms`
  if ('id' in result) {
    const note = `${started(job, result.id)} (${waited}; you will be told when it finishes)`
    const { text, output } = answerWithOutput(
      sourceOf(context, result.id),
      { raw },
      { before: [note], after },
    )
    return { jobId: result.id, output, text }
  }

  const { outcome, hooks, refusal } = result
  if (signal.aborted) hooks.log?.release()
  signal.throwIfAborted()
  const notes = refusal === undefined ? [] : [`stopped: ${waited}, and could not become a job: ${refusal}`]
  const log = logOf(hooks, outcome)
  if (log.warning) notes.push(`(${log.warning})`)
  const { text: output, omitted, notUtf8 } = raw ? rawText(log, limitBytes) : log.text(0, limitBytes)
  const text = lines(
    ...notes,
    inPlace(job, outcome, output, limitBytes, notUtf8 ? [notUtf8Note, ...after] : after),
  )
  if (!omitted && (bytesOf(text) <= limitBytes || !output)) {
    log.release()
    return {
      ...outcome,
      output,
      text: firstThatFits(outcome, limitBytes, text, inPlace(job, outcome, output, limitBytes)),
    }
  }
  const kept = await context.overflow.keep(log, outcome)
  const excerpt = answerWithOutput(
    { ...kept, owner: undefined, limitBytes, shown: new Shown() },
    { raw },
    { before: notes, after },
  )
  return { ...outcome, output: excerpt.output, text: excerpt.text }
}

function rawText(log: OutputLog, maxBytes: number): OutputText {
  const { text, count } = escapeBytes(log.bytes(0, maxBytes), maxBytes)
  return count < log.size ? { text, omitted: { from: count, to: log.size } } : { text }
}

function started({ kind }: JobStart, id: string): string {
  return kind === 'bash' ? `started background job ${id}` : `started background ${kind} job ${id}`
}

/** A subagent's answer stands alone. Its failure reads as it does from `job_output`. */
function inPlace(
  { kind }: JobStart,
  outcome: JobOutcome,
  output: string,
  limitBytes: number,
  notes: string[] = [],
): string {
  if (kind === 'subagent' && outcome.status === 'completed' && !outcome.detail) return output
  return lines(
    output || (kind === 'bash' ? '(no output)' : '(no new output)'),
    ...notes,
    statusLine(outcome, limitBytes),
  )
}

function logOf(hooks: JobHooks, { output = '' }: JobOutcome): OutputLog {
  const log = hooks.log ?? createOutputLog({ memoryBytes: bytesOf(output) + 1 })
  log.write(output)
  log.end()
  return log
}
