import * as z from 'zod'
import { JobError, type Undo } from '../../../../actors/index.js'
import { attempt } from '../../../flow/attempt.js'
import type { SubagentProvider } from '../../../producers/subagent/provider.js'
import { workflowJob } from '../../../producers/workflow/index.js'
import { bodyOf } from '../../../producers/workflow/source.js'
import { sandboxAt } from '../../../sandbox/options.js'
import { defineTool } from '../../tools/tool.js'
import { shortened } from '../log/tool-output.js'
import type { Plugin, PluginHost } from '../plugin.js'
import { agentTool, type AgentTool } from '../tool.js'

const mostTools = 20
const timeoutMs = 60_000

/** The part of JSON Schema that every provider accepts: one that it refused would fail every later request. */
const valueSchema: z.ZodType<object> = z.lazy(() =>
  z
    .object({
      type: z.enum(['string', 'number', 'integer', 'boolean', 'array', 'object']),
      description: z.string().optional(),
      enum: z
        .array(z.union([z.string(), z.number()]))
        .min(1)
        .optional(),
      items: valueSchema.optional(),
      properties: z.record(z.string().regex(/^[\w.-]{1,64}$/), valueSchema).optional(),
      required: z.array(z.string()).optional(),
    })
    .refine(({ type, items }) => type !== 'array' || items, 'an array needs items'),
)

/** Lets the model list the plugins, and define and drop tools of its own. They last until the agent stops. */
export const temporaryTools: Plugin = {
  name: 'temporary-tools',
  toolNames: () => ['plugin_list', 'tool_define', 'tool_drop'],
  setup(add, agent) {
    const defined = new Map<string, Undo>()
    const name = z.string().regex(/^[A-Za-z][\w-]{0,63}$/, 'use up to 64 letters, digits, _ and -')
    const list = defineTool(undefined, {
      effect: 'reads',
      description: 'Lists your plugins and their tools.',
      shape: {},
      call: () => ({
        text: agent
          .plugins()
          .map(({ plugin, status, tools }) => `${plugin.name} [${status}] ${tools.join(', ')}`.trim())
          .join('\n'),
      }),
    })
    const define = defineTool(undefined, {
      effect: 'runs',
      description:
        'Defines a tool for yourself, from your next step until the session stops. It replaces one of yours of that name.',
      shape: {
        name,
        description: z.string().max(2000),
        input_schema: z.unknown().optional().describe('A JSON Schema of type object. Default: no arguments.'),
        code: z
          .string()
          .describe(
            'The body of an async JavaScript function that has the input as args, and returns plain JSON. There are no files, imports or timers.',
          ),
      },
      call({ name, description, input_schema, code }) {
        if (!defined.has(name)) checkRoom(agent, name, defined.size)
        bodyOf(code)
        const inputSchema = schemaFrom(input_schema)
        defined.get(name)?.()
        const execute = (args: unknown, { abortSignal }: { abortSignal: AbortSignal }) =>
          run(agent, { label: name, script: code, args }, abortSignal)
        defined.set(name, add.tool(name, agentTool({ description, inputSchema, execute })))
        return { text: `defined ${name}` }
      },
    })
    const drop = defineTool(undefined, {
      effect: 'controls',
      description: 'Drops a tool that you defined.',
      shape: { name },
      call({ name }) {
        defined.get(name)?.()
        if (defined.delete(name)) return { text: `dropped ${name}` }
        throw new JobError('invalid-argument', `you have defined no tool named ${name}`)
      },
    })
    add.tool('plugin_list', list as AgentTool)
    add.tool('tool_define', define as AgentTool)
    add.tool('tool_drop', drop as AgentTool)
  },
}

/** A plugin may add its tool later, as `goals` does. */
function checkRoom({ plugins, options }: PluginHost, name: string, count: number): void {
  if (count >= mostTools)
    throw new JobError('limit-reached', `you have ${mostTools} tools of your own; drop one first`)
  if (plugins().some(({ plugin }) => plugin.toolNames?.(options).includes(name))) {
    throw new JobError('invalid-argument', `the agent has a tool named ${name} already`)
  }
}

function schemaFrom(given: unknown = {}): z.ZodType {
  const schema = typeof given === 'string' ? attempt((): unknown => JSON.parse(given)) : given
  const { data, error } = valueSchema.safeParse(schema && { type: 'object', properties: {}, ...schema })
  if (data && (data as { type: string }).type === 'object')
    return z.fromJSONSchema(data as z.core.JSONSchema.JSONSchema)
  throw new JobError(
    'invalid-argument',
    `invalid input_schema: ${error ? z.prettifyError(error) : 'its type must be object'}`,
  )
}

const nobody: SubagentProvider = {
  name: 'nobody',
  start: () => Promise.reject(new Error('a temporary tool has no agents')),
  within: () => nobody,
}

/** As a workflow's script, with the same limits and the same sandbox. */
async function run(
  agent: PluginHost,
  work: { label: string; script: string; args: unknown },
  signal: AbortSignal,
) {
  const { jobs, owner, options } = agent
  const { workflow: { maxMemoryMb, maxBusyMs } = {}, outputLimitBytes = 16_000 } = options
  const sandbox = options.sandbox && sandboxAt(options.cwd, options.sandbox)
  const job = workflowJob({ ...work, provider: nobody, owner, timeoutMs, maxMemoryMb, maxBusyMs, sandbox })
  const { snapshot, release } = await jobs.runInForeground(job, { signal })
  release()
  const { status, detail, data = null } = snapshot
  if (status !== 'completed')
    throw new Error(`${work.label} ${status === 'killed' ? 'was stopped' : 'failed'}: ${detail}`)
  return shortened(typeof data === 'string' ? data : JSON.stringify(data), outputLimitBytes)
}
