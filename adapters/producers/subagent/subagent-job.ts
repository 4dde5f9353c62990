import * as z from 'zod/mini'
import { asyncJob, JobError, type JobOutcome, type JobStart, type Owner } from '../../../actors/index.js'
import { attempt } from '../../flow/attempt.js'
import { count, flag, limit, passedOn, text, withMethod } from '../../options/fields.js'
import { optional, schemaOf, type Field } from '../../options/schema.js'
import { redact } from '../../credentials/withhold.js'
import { oneLine } from '../../text/wording.js'
import { depthForChild } from './depth.js'
import type {
  Conversation,
  SubagentAnswer,
  SubagentProvider,
  SubagentRequest,
  SubagentRun,
} from './provider.js'

export interface SubagentJobOptions {
  /** The agent to run, such as `codexProvider()`. */
  provider: SubagentProvider
  /** A few words on the task, which become the job's label. */
  description: string
  /** The task. The agent sees nothing else of its parent's conversation. */
  prompt: string
  /** The job's owner. Default: none. */
  owner?: Owner | undefined
  /** How long the job may run before it is killed. Default: the provider's `timeoutMs`. */
  timeoutMs?: number | undefined
  /** The most bytes that one answer or notice about this job may give a model. */
  outputLimitBytes?: number | undefined
  /**
   * How many levels of subagents there may be, this one included. If a parent process has set a lower limit, that
   * one applies. Default: 3.
   */
  maxDepth?: number | undefined
  /** The conversation to begin or continue. Only a provider that `converses` takes one. */
  conversation?: Conversation | undefined
}

export const providerField: Field = z.pipe(
  withMethod('start', '{ name, start }, as codexProvider() gives'),
  z.object({ name: text, timeoutMs: z.optional(limit) }),
)

const schema = schemaOf<SubagentJobOptions>(
  {
    provider: providerField,
    description: text,
    prompt: text,
    ...optional({ maxDepth: count, owner: passedOn, timeoutMs: passedOn, outputLimitBytes: passedOn }),
    conversation: z.optional(
      z.object({
        id: z.string().check(z.regex(/^[\w-]+$/, 'expected letters, digits, _ and -')),
        resumed: flag,
      }),
    ),
  },
  ['description', 'prompt'],
)

const longestDiagnosticBytes = 400

/**
 * Describes one run of another agent, for a registry to start. The job's output is the agent's final answer, and
 * the job ends once the run has been cleaned up.
 */
export function subagentJob(options: SubagentJobOptions): JobStart {
  schema.check(options)
  const { provider, description, prompt, owner, outputLimitBytes, conversation } = options
  if (conversation && !provider.converses) {
    throw new JobError('unsupported', `each run of ${provider.name} is a fresh one; leave conversation out`)
  }
  const timeoutMs = options.timeoutMs ?? provider.timeoutMs
  const label = redact(description)
  const declaration = { kind: 'subagent', label, owner, timeoutMs, outputLimitBytes } as const
  return {
    ...declaration,
    run(...given) {
      const maxDepth = depthForChild(options.maxDepth)
      const inbox = new Inbox()
      const hooks = asyncJob({ ...declaration, streams: false }, ({ signal, jobs }) =>
        delegate(
          provider,
          { prompt, description, signal, maxDepth, jobs, ...(conversation && { conversation }) },
          inbox,
        ),
      ).run(...given)
      return { ...hooks, input: provider.converses ? (text) => inbox.take(text) : refuseInput }
    },
  }
}

function refuseInput(): never {
  throw new Error('this subagent works from its prompt alone; start another with all that it needs')
}

/** Keeps what comes while the child is starting. */
class Inbox {
  readonly #early: string[] = []
  #deliver = (text: string): void => void this.#early.push(text)

  take(text: string): void {
    if (text.trim() === '') throw new Error('a subagent takes only a message with some text')
    this.#deliver(text)
  }

  open(run: SubagentRun): void {
    this.#deliver = run.input?.bind(run) ?? refuseInput
    for (const text of this.#early.splice(0)) this.#deliver(text)
  }

  close(): void {
    this.#deliver = () => {
      throw new Error('it is ending')
    }
  }
}

/** Undefined means that the run was cancelled before it had an answer. */
async function delegate(
  provider: SubagentProvider,
  request: SubagentRequest,
  inbox: Inbox,
): Promise<JobOutcome | undefined> {
  const { signal } = request
  let run: SubagentRun | undefined
  let outcome: JobOutcome | undefined
  try {
    run = checkedRun(await provider.start(request))
    const ended = Promise.race([run.result, whenAborted(signal)])
    // A child that has failed already refuses its input, and its own reason is the better one.
    attempt(() => inbox.open(run!))
    outcome = answered(await ended)
  } catch (error) {
    if (!signal.aborted) outcome = failed(reasonOf(error))
  }
  inbox.close()
  try {
    await run?.dispose()
    return outcome
  } catch (error) {
    const earlier = outcome?.status === 'failed' ? `; before that: ${outcome.detail}` : ''
    return { ...failed(`clean-up failed: ${reasonOf(error)}${earlier}`), output: outcome?.output }
  }
}

function checkedRun(run: SubagentRun | undefined): SubagentRun {
  if (typeof run?.dispose === 'function') return run
  // Nobody else will ever look at it.
  Promise.resolve(run?.result).catch(() => {})
  throw new Error("the provider's start must give { result, dispose }")
}

function answered(result: SubagentAnswer): JobOutcome {
  const { answer, detail } =
    typeof result === 'string' ? { answer: result, detail: undefined } : (result ?? {})
  if (typeof answer !== 'string' || answer.trim() === '') {
    throw new Error(`the subagent gave an empty answer${detail ? `; ${detail}` : ''}`)
  }
  return { status: 'completed', output: answer, detail: detail && diagnostic(detail) }
}

/** Only a message is shown: the rest of a client's error may hold its request, headers and all. */
function reasonOf(error: unknown): string {
  const message = typeof error === 'string' ? error : (error as { message?: unknown } | undefined)?.message
  return typeof message === 'string' && message.trim() !== '' ? message : 'the provider gave no reason'
}

const failed = (why: string): JobOutcome => ({ status: 'failed', detail: diagnostic(why) })

/** Redacted before it is cut, because half a secret would no longer be recognised. */
const diagnostic = (text: string): string => oneLine(redact(text.slice(0, 64 * 1024)), longestDiagnosticBytes)

function whenAborted(signal: AbortSignal): Promise<never> {
  return new Promise((_resolve, reject) => {
    if (signal.aborted) reject(signal.reason)
    else signal.addEventListener('abort', () => reject(signal.reason))
  })
}
