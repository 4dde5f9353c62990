import * as z from 'zod/mini'
import { asyncJob, type JobOutcome, type JobStart, type Owner } from '../../../actors/index.js'
import { count, limit, passedOn, text, withMethod } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { redact } from '../../credentials/withhold.js'
import { oneLine } from '../../text/wording.js'
import { depthForChild } from './depth.js'
import type { SubagentAnswer, SubagentProvider, SubagentRequest, SubagentRun } from './provider.js'

export interface SubagentJobOptions {
  provider: SubagentProvider
  /** A few words, which become the label. */
  description: string
  /** All that the child is told. */
  prompt: string
  owner?: Owner | undefined
  /** Default: the provider's. */
  timeoutMs?: number | undefined
  outputLimitBytes?: number | undefined
  /** The levels of delegation allowed, this one included. A lower limit set by a parent process wins. Default: 3. */
  maxDepth?: number | undefined
}

export const providerField = z.pipe(
  withMethod('start', '{ name, start }, as codexProvider() gives'),
  z.object({ name: text, timeoutMs: z.optional(limit) }),
)

const schema = schemaOf<SubagentJobOptions>(
  {
    provider: providerField,
    description: text,
    prompt: text,
    ...optional({ maxDepth: count, owner: passedOn, timeoutMs: passedOn, outputLimitBytes: passedOn }),
  },
  ['description', 'prompt'],
)

const longestDiagnosticBytes = 400

/** Declares one fresh run of another agent. Its output is the final answer, and it settles after disposal. */
export function subagentJob(options: SubagentJobOptions): JobStart {
  schema.check(options)
  const { provider, description, prompt, owner, outputLimitBytes } = options
  const timeoutMs = options.timeoutMs ?? provider.timeoutMs
  const label = redact(description)
  const declaration = { kind: 'subagent', label, owner, timeoutMs, outputLimitBytes } as const
  return {
    ...declaration,
    run(...given) {
      const maxDepth = depthForChild(options.maxDepth)
      return asyncJob({ ...declaration, streams: false }, ({ signal, jobs }) =>
        delegate(provider, { prompt, description, signal, maxDepth, jobs }),
      ).run(...given)
    },
  }
}

/** Undefined means that the run was cancelled before it had an answer. */
async function delegate(
  provider: SubagentProvider,
  request: SubagentRequest,
): Promise<JobOutcome | undefined> {
  const { signal } = request
  let run: SubagentRun | undefined
  let outcome: JobOutcome | undefined
  try {
    run = checkedRun(await provider.start(request))
    outcome = answered(await Promise.race([run.result, whenAborted(signal)]))
  } catch (error) {
    if (!signal.aborted) outcome = failed(reasonOf(error))
  }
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
