import { createJobRegistry, succeeded } from '../../../actors/index.js'
import type { JobOutcome, JobSnapshot, JobStart, OutputText } from '../../../actors/index.js'
import { attempt } from '../../flow/attempt.js'
import { listeningSockets } from '../../process/listeners.js'
import { bytesOf } from '../../text/wording.js'
import { heirOf, sourceOf, type ToolContext } from './context.js'
import { answerWithOutput } from './output-answer.js'
import { escapeBytes } from './raw.js'
import { answerWithReply, awaitReply } from './reply.js'
import { extentOf, type Source } from './shown.js'
import type { Answer } from './tool.js'
import { firstThatFits, idAndName, lines, notUtf8Note, statusLine } from './wording.js'

/**
 * What `bash`, `job_restart` and the delegation tools resolve to. It has a `jobId` if the work became a background
 * job, and otherwise the outcome of the work.
 */
export type RunAnswer = Answer &
  ({ jobId: string; output: string } | ({ jobId?: undefined; output: string } & Omit<JobOutcome, 'output'>))

export type Started = Answer & { jobId: string; output: string }

interface InPlace {
  /** Default: it stays in the foreground. */
  promoteAfterMs: number | undefined
  raw?: boolean | undefined
}

const firstPauseMs = 3000

export function startInBackground(context: ToolContext, job: JobStart): Started {
  const earlierSockets = listeningSockets()
  const jobId = context.jobs.start(job)
  context.memory.of(jobId).earlierSockets = earlierSockets
  const running = { id: jobId, status: 'running' } as const
  return { jobId, output: '', text: firstThatFits(running, context.outputLimitBytes, started(job, jobId)) }
}

/** A job that is typed into needs its id early. The answer waits for its end, its first prompt or a pause. */
export async function runOnTerminal(
  context: ToolContext,
  job: JobStart,
  signal: AbortSignal,
  raw: boolean | undefined,
): Promise<RunAnswer> {
  const { jobId } = startInBackground(context, job)
  return killIfThrows(context, jobId, signal, async () => {
    const awaited = { timeoutMs: context.foregroundMs, pauseMs: firstPauseMs }
    const result = await awaitReply(context, jobId, awaited, signal)
    const how =
      result === 'prompt'
        ? 'waiting for input; job_input types into it'
        : 'still running; you will be told when it finishes'
    const before = result === 'finished' ? [] : [`${started(job, jobId)} (${how})`]
    const { text, output } = await answerWithReply(context, jobId, { before, raw }, signal)
    return { jobId, output, text }
  })
}

/** A job must not go on if the model will never learn its id. */
export async function killIfThrows(
  { jobs, owner }: ToolContext,
  id: string,
  signal: AbortSignal,
  answer: () => Promise<RunAnswer>,
): Promise<RunAnswer> {
  try {
    return await answer()
  } catch (error) {
    attempt(() => jobs.kill(heirOf(jobs.get(id, owner)) ?? id, owner, 'the call was aborted'))
    throw signal.aborted ? signal.reason : error
  }
}

/** Answers in place if the work ends in time, and otherwise with the job that it has become. */
export async function runInForeground(
  context: ToolContext,
  job: JobStart,
  signal: AbortSignal,
  { promoteAfterMs, raw }: InPlace,
): Promise<RunAnswer> {
  const { jobs, owner, outputLimitBytes: limitBytes } = context
  const call = jobs.runInForeground(job, { signal, promoteAfterMs })
  context.awaitOnDispose(call)
  const { snapshot, warning, keep, release } = await call
  const { id } = snapshot
  if (snapshot.finishedAt === undefined) {
    const note = `${started(job, id)} (still running after ${promoteAfterMs} ms; you will be told when it finishes)`
    const { text, output } = answerWithOutput(sourceOf(context, id), { raw }, { before: [note] })
    return { jobId: id, output, text }
  }

  try {
    const before = warning ? [`(${warning})`] : []
    const whole = raw
      ? rawText({ jobs, owner, id }, limitBytes)
      : jobs.peek(id, owner, { maxBytes: limitBytes })
    const { text: output, omitted, notUtf8 } = whole
    const text = lines(...before, inPlace(snapshot, output, limitBytes, notUtf8 ? [notUtf8Note] : []))
    if (!omitted && (bytesOf(text) <= limitBytes || !output)) {
      const outcome = outcomeOf(snapshot)
      return {
        ...outcome,
        output,
        text: firstThatFits(outcome, limitBytes, text, inPlace(snapshot, output, limitBytes)),
      }
    }
    // Running it again may not be safe, so `job_output` must be able to page it.
    const excerpt = answerWithOutput(sourceOf(context, keep()), { raw }, { before })
    return { ...outcomeOf(snapshot), output: excerpt.output, text: excerpt.text }
  } finally {
    release()
  }
}

/** For a host with no registry, and so with no `job_output` to page a long answer. */
export async function runAlone(job: JobStart, signal: AbortSignal, limitBytes: number): Promise<RunAnswer> {
  const jobs = createJobRegistry()
  jobs.attachController('one call')
  try {
    const { snapshot } = await jobs.runInForeground(job, { signal })
    const { text: output } = jobs.peek(snapshot.id, undefined, { maxBytes: limitBytes })
    return { ...outcomeOf(snapshot), output, text: inPlace(snapshot, output, limitBytes) }
  } finally {
    await jobs.dispose()
  }
}

function outcomeOf({ status, detail, data }: JobSnapshot): JobOutcome {
  return { status: status as JobOutcome['status'], detail, ...(data !== undefined && { data }) }
}

function rawText(source: Pick<Source, 'jobs' | 'id' | 'owner'>, maxBytes: number): OutputText {
  const { bytes } = source.jobs.peekBytes(source.id, source.owner, { maxBytes })
  const { text, count } = escapeBytes(bytes, maxBytes)
  const { size } = extentOf(source)
  return count < size ? { text, omitted: { from: count, to: size } } : { text }
}

export function started({ kind, name }: JobStart, id: string): string {
  return `started background ${kind === 'bash' ? '' : `${kind} `}job ${idAndName({ id, name })}`
}

/** A subagent's answer stands alone. Its failure reads as it does from `job_output`. */
function inPlace(job: JobSnapshot, output: string, limitBytes: number, notes: string[] = []): string {
  if (job.kind === 'subagent' && succeeded(job) && !job.detail) return output
  const empty = job.kind === 'bash' ? '(no output)' : '(no new output)'
  return lines(output || empty, ...notes, statusLine(job, limitBytes))
}
