import { JobError, type JobStart } from '../../../actors/index.js'
import { count, limit, passedOn, text } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import type { Policy } from '../../sandbox/policy.js'
import { messageOf } from '../../text/wording.js'
import { plainJson } from './plain-json.js'
import { runScript } from './run-script.js'
import { runFields, runJob, type RunOptions } from './run.js'
import { bodyOf } from './source.js'
import { policyForScript } from './thread.js'

export interface WorkflowJobOptions extends RunOptions {
  /**
   * The body of an async function, with `args`, `agent`, `parallel`, `pipeline`, `phase` and `log` in scope. It must
   * return plain JSON.
   */
  script: string
  /** The script's input, as plain JSON. Default: `{}`. */
  args?: unknown
  /** The most agents that run at a time. Further calls of `agent` wait their turn. Default: 4. */
  maxConcurrentAgents?: number | undefined
  /** The most agents in the whole run. Default: 1,000. */
  maxAgents?: number | undefined
  /** The limit on the script's heap. Its process as a whole may use twice that, plus 192 MB. Default: 256. */
  maxMemoryMb?: number | undefined
  /** The processor time that the script may use without waiting for an agent. Default: 5 s. */
  maxBusyMs?: number | undefined
  /** How long a cancelled script may take to end before it is stopped by force. Default: 5 s. */
  graceMs?: number | undefined
}

const schema = schemaOf<WorkflowJobOptions>(
  {
    ...runFields,
    script: text,
    ...optional({ args: passedOn, graceMs: count }),
    ...optional({ maxConcurrentAgents: limit, maxAgents: limit, maxMemoryMb: limit, maxBusyMs: limit }),
  },
  ['script'],
)

/**
 * Describes one run of a script that directs subagents, for a registry to start. The job's `data` is what the
 * script returns, and the job ends once the script and all its agents have gone. Only `sandbox` keeps a script
 * away from Node and your files.
 */
export function workflowJob(options: WorkflowJobOptions): JobStart {
  schema.check(options)
  const { script, label = 'workflow', graceMs = 5000 } = options
  const { maxConcurrentAgents = 4, maxAgents = 1000, maxMemoryMb = 256, maxBusyMs = 5000 } = options
  const limits = { maxConcurrentAgents, maxAgents, maxMemoryMb, maxBusyMs }
  const args = argsOf(options)
  let body: string
  let policy: Policy | undefined
  const job = runJob(
    { ...options, label },
    (run) => runScript(run, { ...limits, body, args, graceMs, policy }),
    () => {
      body = bodyOf(script)
      policy = options.sandbox && policyForScript(options.sandbox)
    },
  )
  return { ...job, stopTimeoutMs: graceMs + 30_000 }
}

function argsOf({ args = {} }: WorkflowJobOptions): string {
  try {
    return plainJson(args)
  } catch (cause) {
    throw new JobError('invalid-job', `invalid args: expected plain JSON, but ${messageOf(cause)}`, { cause })
  }
}
