import { setMaxListeners } from 'node:events'
import { asyncJob, succeeded } from '../../../actors/index.js'
import type { JobOutcome, JobStart, Json, Owner, WorkContext } from '../../../actors/index.js'
import { callable, count, passedOn } from '../../options/fields.js'
import { optional } from '../../options/schema.js'
import { sandboxAt, sandboxField, type Sandbox } from '../../sandbox/options.js'
import { messageOf, oneLine } from '../../text/wording.js'
import type { RunToEnd } from '../shell/check.js'
import { confined } from '../subagent/confined.js'
import { depthForChild } from '../subagent/depth.js'
import type { SubagentProvider } from '../subagent/provider.js'
import { providerField, subagentJob } from '../subagent/subagent-job.js'
import { lineOf, type WorkflowEvent } from './events.js'

/** The options of both workflows and Ralph loops. */
export interface RunOptions {
  /** Runs every agent. */
  provider: SubagentProvider
  /** The job's owner. Default: none. */
  owner?: Owner | undefined
  /** Describes the job in lists and notices. Default: `workflow`, or `ralph: ` and the objective. */
  label?: string | undefined
  /** How long the whole job may run before it is killed. Default: no limit. */
  timeoutMs?: number | undefined
  /** The most bytes that one answer or notice about this job may give a model. */
  outputLimitBytes?: number | undefined
  /** How many levels of subagents there may be, with this job's agents as the first. Default: 3. */
  maxDepth?: number | undefined
  /** Confines the agents, the script and the check. Its workspace is the host's working directory by default. */
  sandbox?: Sandbox | undefined
  /** Gets each line of progress as plain data. What it returns or throws is ignored. */
  onEvent?: ((event: WorkflowEvent) => unknown) | undefined
}

export const runFields = {
  provider: providerField,
  ...optional({ owner: passedOn, label: passedOn, timeoutMs: passedOn, outputLimitBytes: passedOn }),
  ...optional({ maxDepth: count, sandbox: sandboxField, onEvent: callable }),
}

/** What a script and Ralph have in common: a stream of events, and jobs of its own. */
export interface Run {
  /** Aborts when the job is cancelled, or its work has returned. */
  readonly signal: AbortSignal
  emit(event: WorkflowEvent): void
  /** Output that is no event. */
  write(text: string): void
  /** Runs one child to its end. `objection` may find fault with an answer, which fails the child. */
  delegate(prompt: string, label: string, objection?: Objection): Promise<JobOutcome>
  /** Runs any other job of its own. It rejects if the run is cancelled. */
  runToEnd: RunToEnd
}

type Objection = (answer: string) => string | undefined | Promise<string | undefined>

export interface RunResult {
  status?: 'failed'
  data: Json
  detail?: string | undefined
}

/** `preflight` may refuse the start. The result is the job's `data`, and the last line of its output. */
export function runJob(
  options: RunOptions & { label: string },
  work: (run: Run) => Promise<RunResult>,
  preflight?: () => void,
): JobStart {
  const { owner, label, timeoutMs, outputLimitBytes, maxDepth, sandbox } = options
  const provider = confined(options.provider, sandbox && sandboxAt('.', sandbox))
  const job = asyncJob({ kind: 'workflow', label, owner, timeoutMs, outputLimitBytes }, async (context) => {
    const { run, close } = openRun({ ...options, provider }, context)
    const [result] = await Promise.allSettled([work(run)])
    const { unfinished, orphans } = await close()
    if (orphans) return { status: 'failed', detail: orphans }
    if (result.status === 'rejected') throw result.reason
    const cancelled = unfinished > 0 && `agents cancelled because they were not awaited: ${unfinished}`
    const detail = [result.value.detail, cancelled].filter(Boolean).join('; ') || undefined
    return { ...result.value, detail, output: `result: ${JSON.stringify(result.value.data)}\n` }
  })
  return {
    ...job,
    run(...given) {
      preflight?.()
      depthForChild(maxDepth)
      return job.run(...given)
    },
  }
}

function openRun({ provider, maxDepth, onEvent }: RunOptions, { signal: cancel, write, jobs }: WorkContext) {
  const stopping = new AbortController()
  const { signal } = stopping
  setMaxListeners(0, signal)
  cancel.addEventListener('abort', () => stopping.abort(cancel.reason))
  // The script keeps to its own limit on agents.
  const owner = jobs.createOwner('workflow', { maxConcurrentJobs: Number.MAX_SAFE_INTEGER })
  signal.addEventListener('abort', () => void owner.dispose())
  let allTold: Promise<unknown> | undefined
  let unfinished = 0
  let started = 0
  let orphans: string | undefined

  const emit = (event: WorkflowEvent): void => {
    write(lineOf(event))
    // Later, so that an observer that calls the registry finds the job there.
    if (onEvent)
      Promise.resolve(event)
        .then(onEvent)
        .catch(() => {})
  }

  const ending = async (job: JobStart) =>
    jobs.wait(jobs.start({ ...job, owner }), Number.MAX_SAFE_INTEGER, owner)

  /** Exactly as it was given, for it may be JSON. */
  const answerOf = (id: string): string => {
    signal.throwIfAborted()
    return Buffer.from(jobs.peekBytes(id, owner, { maxBytes: Number.MAX_SAFE_INTEGER }).bytes).toString()
  }

  const runChild = async (prompt: string, label: string, objection?: Objection): Promise<JobOutcome> => {
    const agent = ++started
    emit({ type: 'agent.started', agent, label })
    let outcome: JobOutcome
    let leaked = false
    try {
      const watched = watchDisposal(provider, () => (leaked = true))
      const job = subagentJob({ provider: watched, description: label, prompt, maxDepth })
      const child = await ending(job)
      const { id, status, detail } = child
      leaked ||= status === 'failed' && Boolean(detail?.endsWith('work may be orphaned'))
      const output = succeeded(child) ? answerOf(id) : undefined
      outcome = { status: status as JobOutcome['status'], detail, output }
      const fault = succeeded(child) && (await objection?.(outcome.output!))
      if (fault) outcome = { status: 'failed', detail: oneLine(fault, 400) }
    } catch (error) {
      outcome = { status: signal.aborted ? 'killed' : 'failed', detail: messageOf(error) }
    }
    const { status, detail } = outcome
    if (leaked) orphans ??= `agent ${agent}: ${detail}`
    emit({ type: 'agent.ended', agent, label, status, ...(detail && { detail }) })
    return outcome
  }

  const run: Run = {
    signal,
    emit,
    write,
    delegate(...request) {
      unfinished++
      const child = runChild(...request).finally(() => unfinished--)
      allTold = Promise.all([allTold, child]).then(() => {})
      return child
    },
    async runToEnd(job, maxBytes) {
      const { id } = await ending(job)
      signal.throwIfAborted()
      return jobs.read(id, owner, { maxBytes })
    },
  }
  const close = async () => {
    const left = unfinished
    stopping.abort(new Error('the workflow ended'))
    await allTold
    return { unfinished: left, orphans }
  }
  return { run, close }
}

/** A child's outcome does not tell a failed disposal, which may have left work running, from an ordinary failure. */
function watchDisposal(provider: SubagentProvider, onFailure: () => void): SubagentProvider {
  return {
    name: provider.name,
    timeoutMs: provider.timeoutMs,
    async start(request) {
      const run = await provider.start(request)
      const dispose = async (): Promise<void> => {
        try {
          await run.dispose()
        } catch (error) {
          onFailure()
          throw error
        }
      }
      return { result: run.result, dispose }
    },
  }
}
