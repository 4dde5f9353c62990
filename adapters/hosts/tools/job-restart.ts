import { JobError, type JobSnapshot } from '../../../actors/index.js'
import { attempt } from '../../flow/attempt.js'
import { messageOf } from '../../text/wording.js'
import { runsInBackground, type bashTool } from './bash.js'
import { findJob, heirOf, jobId, limitOf, type ToolContext } from './context.js'
import type { RunAnswer } from './run-job.js'
import { defineTool } from './tool.js'
import { firstThatFits, lines, statusLine } from './wording.js'

type Bash = ReturnType<typeof bashTool>
type BashInput = Parameters<Bash['execute']>[0]

export function jobRestartTool(context: ToolContext, bash: Bash) {
  const { jobs, owner, memory } = context
  const restarting = new Set<string>()

  const restart = async (id: string, input: BashInput, signal: AbortSignal): Promise<RunAnswer> => {
    const wasLive = jobs.kill(id, owner, 'restarted') === 'requested'
    const old = await jobs.wait(id, context.maxWaitMs, owner, signal)
    if (old.finishedAt === undefined) {
      throw new JobError(
        'closed',
        `job ${id} has not stopped yet; job_wait tells when it has, then try again`,
      )
    }
    const limitBytes = limitOf(context, old)
    const stopped = `${wasLive ? `stopped job ${id}` : `job ${id} had already finished`} ${statusLine(old, limitBytes)}`
    // A command that became a job by being slow need not be waited for again. It still reads nothing.
    const again =
      input.tty || runsInBackground(input) ? input : { ...input, run_in_background: true, stdin: false }
    // If the command has a question, this call had the same one.
    const agreed = { abortSignal: signal, personAgreed: true }
    const answer = await bash.execute(again, agreed).catch((error: unknown) => {
      if (!(error instanceof JobError) || signal.aborted) throw error
      throw new JobError(error.code, `${stopped}, but it could not start again: ${messageOf(error)}`, {
        cause: error,
      })
    })
    memory.of(id).restartedAs = answer.jobId!
    memory.of(answer.jobId!).bashInput = input
    const text = firstThatFits(old, limitBytes, lines(stopped, answer.text), answer.text)
    return { ...answer, text }
  }

  return defineTool(context.closed, {
    effect: 'runs',
    description: 'Stops a bash job if it is live, runs it again as it was started, and waits for its ready.',
    shape: { job_id: jobId },
    standsFor: ({ job_id }) => ({ name: 'bash', input: structuredClone(findCommand(context, job_id).input) }),
    question: ({ job_id }) => bash.question?.(findCommand(context, job_id).input),
    async call({ job_id }, signal) {
      const { id, input } = findCommand(context, job_id)
      if (restarting.has(id)) {
        throw new JobError(
          'invalid-argument',
          `job ${id} is being restarted already; await that call's answer`,
        )
      }
      restarting.add(id)
      return restart(id, input, signal).finally(() => restarting.delete(id))
    },
  })
}

/** The job that runs the command now, and what `bash` was given for it. */
function findCommand(context: ToolContext, typed: string): { id: string; input: BashInput } {
  const { jobs, owner, memory } = context
  const { id } = latestOf(context, findJob(context, typed))
  const origin = jobs.list(owner).find((job) => heirOf(job) === id)
  const input = memory.of(id).bashInput ?? (origin && memory.of(origin.id).bashInput)
  if (input) return { id, input: input as BashInput }
  const why = 'it was started by an earlier host, or not by bash'
  const remedy = 'stop it with job_kill, and start it again'
  throw new JobError(
    'unsupported',
    `the command of job ${id} is not known, as ${why}. Nothing was stopped; ${remedy}`,
  )
}

/** An id from before a restart still means the same service, of which there must not be two. */
function latestOf(context: ToolContext, job: JobSnapshot): JobSnapshot {
  const nextId = context.memory.of(job.id).restartedAs ?? heirOf(job)
  const next = nextId && attempt(() => context.jobs.get(nextId, context.owner))
  return next ? latestOf(context, next) : job
}
