import * as z from 'zod'
import { JobError, type JobStart } from '../../../actors/index.js'
import { attempt } from '../../flow/attempt.js'
import { count, limit, listOf, passedOn } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { confined } from '../../producers/subagent/confined.js'
import type { SubagentProvider } from '../../producers/subagent/provider.js'
import { providerField, subagentJob } from '../../producers/subagent/subagent-job.js'
import { defaultMaxRounds, ralphJob, type RalphJobOptions } from '../../producers/workflow/ralph-job.js'
import { workflowJob, type WorkflowJobOptions } from '../../producers/workflow/workflow-job.js'
import { sandboxAt, type Placed, type Sandbox } from '../../sandbox/options.js'
import type { ToolContext } from './context.js'
import { Conversations, type ConversationBook } from './conversations.js'
import { runAlone, runInForeground, startInBackground, type RunAnswer } from './run-job.js'
import { defineTool, type JobTool } from './tool.js'

type SetByTools = 'owner' | 'label' | 'outputLimitBytes' | 'maxDepth' | 'sandbox'

/** The options that give a model tools with which to hand work to other agents. */
export interface DelegationOptions {
  /** The providers of subagents. Each gives one tool, `subagent_<name>`. */
  subagents?: readonly SubagentProvider[] | undefined
  /** A provider and the options of a workflow, which give the `workflow` tool. */
  workflow?: Omit<WorkflowJobOptions, SetByTools | 'script' | 'args'> | undefined
  /** Gives the `ralph` tool. The model may ask for fewer rounds than `maxRounds`, and never for more. */
  ralph?: Omit<RalphJobOptions, SetByTools | 'objective'> | undefined
  /** How many levels of agents may delegate to further agents. Default: 3. */
  maxDepth?: number | undefined
}

export const delegationFields = optional({
  subagents: listOf('a list of providers', providerField),
  workflow: passedOn,
  ralph: passedOn,
  maxDepth: count,
})

type AloneOptions = DelegationOptions & { outputLimitBytes?: number | undefined }
const schema = schemaOf<AloneOptions>({ ...delegationFields, ...optional({ outputLimitBytes: limit }) })

type DelegationTool = JobTool<unknown, RunAnswer>

/**
 * The delegation tools, by name. The keys are patterns, because an optional key would add `undefined` to the AI
 * SDK's type of every tool result.
 */
export type DelegationTools = Record<`${'subagent_' | 'workflow' | 'ralph'}${string}`, DelegationTool>

type Runner = (
  job: JobStart,
  inBackground: boolean | undefined,
  signal: AbortSignal,
) => RunAnswer | Promise<RunAnswer>

const description = z.string().describe('A few words that name the work in lists and notices.')
const run_in_background = z
  .boolean()
  .optional()
  .describe('Gives a job id at once. You are told when it finishes.')

/** The delegation tools for a host with no registry. Their calls run in the foreground only. */
export function createDelegationTools(options: AloneOptions): DelegationTools {
  schema.check(options)
  const { outputLimitBytes = 1024 * 1024 } = options
  const run: Runner = (job, inBackground, signal) => {
    if (!inBackground) return runAlone(job, signal, outputLimitBytes)
    throw new JobError(
      'unsupported',
      'this host has no background jobs; call again without run_in_background',
    )
  }
  return delegationTools(undefined, run, options)
}

interface OwnedOptions extends DelegationOptions {
  cwd?: string | undefined
  sandbox?: Sandbox | undefined
  promoteDelegations?: boolean | undefined
}

/** The delegation tools of an owner, whose calls may run in the background. */
export function ownedDelegationTools(
  context: ToolContext,
  options: OwnedOptions,
  book: ConversationBook = new Map(),
): DelegationTools {
  const { closed, owner, outputLimitBytes } = context
  const { promoteDelegations = false } = options
  const promoteAfterMs = promoteDelegations ? context.foregroundMs : undefined
  const run: Runner = (declaration, inBackground, signal) => {
    const job = { ...declaration, owner, outputLimitBytes }
    return inBackground
      ? startInBackground(context, job)
      : runInForeground(context, job, signal, { promoteAfterMs })
  }
  const sandbox = options.sandbox && sandboxAt(options.cwd, options.sandbox)
  return delegationTools(closed, run, options, sandbox, new Conversations(context, book, promoteDelegations))
}

function delegationTools(
  closed: AbortSignal | undefined,
  run: Runner,
  options: DelegationOptions,
  sandbox?: Placed,
  conversations?: Conversations,
) {
  const { subagents = [], workflow, ralph, maxDepth } = options
  const tools: DelegationTools = {}
  for (const provider of subagents) {
    const name = `subagent_${plainName(provider)}` as const
    if (tools[name]) {
      throw new JobError(
        'invalid-argument',
        `two providers would both be the tool ${name}; give one another name`,
      )
    }
    const fixed = { provider: confined(provider, sandbox), maxDepth }
    tools[name] =
      conversations && provider.converses
        ? conversingTool(closed, run, fixed, conversations)
        : subagentTool(closed, run, fixed)
  }
  if (workflow)
    tools.workflow = workflowTool(closed, run, { ...workflow, maxDepth, ...(sandbox && { sandbox }) })
  if (ralph) tools.ralph = ralphTool(closed, run, { ...ralph, maxDepth, ...(sandbox && { sandbox }) })
  return tools
}

type Closed = AbortSignal | undefined

type FixedForSubagent = { provider: SubagentProvider; maxDepth?: number | undefined }

const plainName = ({ name }: SubagentProvider): string => name.replace(/\W/g, '_').slice(0, 40)

const task = { description, prompt: z.string().describe('The whole task.'), run_in_background }

const describeSubagent = ({ description = '' }: SubagentProvider): string =>
  `Hands one task to another agent, and gives its final answer. ${description} ` +
  'It cannot ask you anything, so put all that it needs in the prompt, and say what it should report.'

function subagentTool(closed: Closed, run: Runner, fixed: FixedForSubagent) {
  return defineTool(closed, {
    effect: 'delegates',
    description: describeSubagent(fixed.provider),
    shape: task,
    call: ({ run_in_background, ...task }, signal) =>
      run(subagentJob({ ...fixed, ...task }), run_in_background, signal),
  })
}

function conversingTool(closed: Closed, run: Runner, fixed: FixedForSubagent, conversations: Conversations) {
  const name = plainName(fixed.provider)
  return defineTool(closed, {
    effect: 'delegates',
    description:
      `${describeSubagent(fixed.provider)} If you may have more to tell it, use run_in_background: ` +
      'job_input then gives it a message while it runs, and resume goes on with it afterwards.',
    shape: {
      ...task,
      resume: z
        .string()
        .optional()
        .describe(
          'The id of a finished job of this tool, whose agent gets the prompt and remembers its work.',
        ),
    },
    async call({ run_in_background, resume, ...task }, signal) {
      const conversation = resume
        ? conversations.resume(name, resume)
        : conversations.begin(name, run_in_background)
      const answer = await run(subagentJob({ ...fixed, ...task, conversation }), run_in_background, signal)
      if (answer.jobId && conversation) conversations.book.set(answer.jobId, conversation.id)
      return answer
    },
  })
}

function workflowTool(closed: Closed, run: Runner, fixed: Omit<WorkflowJobOptions, 'script'>) {
  // Declaring starts nothing, and refuses the host's mistakes before the model can meet them.
  workflowJob({ ...fixed, script: 'return null' })
  return defineTool(closed, {
    effect: 'runs',
    description: [
      'Runs a script that directs many agents, and gives its progress and result. For one or two agents, delegate directly.',
      'The script is the body of an async JavaScript function, with no export and no function round it. ' +
        'It must return its result as plain JSON; write return null if it has none. It has only these:',
      '- args: what you passed.',
      '- await agent(prompt, { label, schema }): runs a fresh agent and gives its answer, or null if it failed. ' +
        'With a JSON Schema it gives the validated value.',
      '- await parallel([() => agent(…), …]): runs the functions together and gives their results in order.',
      '- await pipeline(items, ...stages): takes each item through the stages, each called with (previous, item, index).',
      '- phase(title) and log(message): report progress.',
      'A function that throws within parallel or pipeline gives null. There are no files, imports or timers.',
    ].join('\n'),
    shape: {
      script: z.string().describe('The body of the function.'),
      args: z.unknown().optional().describe('JSON that the script gets as args.'),
      description: description.optional(),
      run_in_background,
    },
    call: ({ script, args, description, run_in_background }, signal) =>
      run(
        workflowJob({ ...fixed, script, args: unquoted(args), label: description?.trim() || undefined }),
        run_in_background,
        signal,
      ),
  })
}

function ralphTool(closed: Closed, run: Runner, fixed: Omit<RalphJobOptions, 'objective'>) {
  ralphJob({ ...fixed, objective: 'check the options' })
  const { maxRounds = defaultMaxRounds } = fixed
  return defineTool(closed, {
    effect: 'runs',
    description:
      'Gives one objective to a fresh agent, round after round, until one reports it complete or blocked. ' +
      'Only the workspace and a short report pass between rounds. Use it only when the person asks for a Ralph loop.',
    shape: {
      objective: z.string().describe('The whole objective, and how to tell that it is met.'),
      max_rounds: z.int().min(1).max(maxRounds).optional().describe(`Default: ${maxRounds}.`),
      run_in_background,
    },
    call: ({ objective, max_rounds = maxRounds, run_in_background }, signal) =>
      run(ralphJob({ ...fixed, objective, maxRounds: max_rounds }), run_in_background, signal),
  })
}

/** Models often send an object or an array as a string of JSON. */
function unquoted(args: unknown): unknown {
  if (typeof args !== 'string' || !/^\s*[[{]/.test(args)) return args
  return attempt((): unknown => JSON.parse(args)) ?? args
}
