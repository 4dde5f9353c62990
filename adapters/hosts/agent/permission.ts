import type { Verdict } from '../../../machines/agent/call-machine.js'
import { attempt } from '../../flow/attempt.js'
import { choice } from '../../options/fields.js'
import { check } from '../../options/schema.js'
import { bareId } from '../tools/context.js'
import { messagesOf } from './messages.js'
import type { AgentTool, ToolCall } from './options.js'
import type { Session } from './session.js'

export const verdictField = choice(['allow', 'deny', 'ask'])

export async function verdictOn(session: Session, call: ToolCall, tool: AgentTool): Promise<Verdict> {
  const { policy = {} } = session.options
  const verdict =
    typeof policy === 'function' ? await policy(call) : (own(policy, call.name) ?? own(policy, '*'))
  if (verdict === undefined) return byDefault(session, call, tool)
  check('verdict of the policy', verdictField, verdict)
  return verdict
}

export function askPerson(session: Session, call: ToolCall): Promise<boolean> {
  const { approve } = session.options
  if (!approve) throw new Error('It needs approval, and there is nobody to ask.')
  return session.questions(async () => {
    const { signal } = call
    signal.throwIfAborted()
    // An unanswered question must not keep the next one from being asked.
    let withdraw!: () => void
    const withdrawn = new Promise<false>((resolve) => (withdraw = () => resolve(false)))
    signal.addEventListener('abort', withdraw)
    session.send({ type: 'person.asked' })
    try {
      return ((await Promise.race([approve(call), withdrawn])) as unknown) === true
    } finally {
      signal.removeEventListener('abort', withdraw)
      session.send({ type: 'person.answered' })
    }
  })
}

export async function objectionTo(session: Session, call: ToolCall): Promise<string | undefined> {
  for (const guard of session.options.guards ?? []) {
    const answer = await guard(call)
    if (answer === false || typeof answer === 'string') return answer || 'A guard refused it.'
  }
  return undefined
}

async function byDefault(session: Session, call: ToolCall, tool: AgentTool): Promise<Verdict> {
  const { effect, needsApproval } = tool
  // These children have this agent's policy, and ask for each of their own calls. Any other has its own rules.
  const { subagents = [] } = session.options
  if (subagents.some((choice) => typeof choice === 'string' && call.name === `subagent_${choice}`))
    return 'allow'
  if (effect === 'runs' || effect === 'delegates') return 'ask'
  if (isForeign(tool) && !isReadOnly(tool)) return 'ask'
  if (call.name === 'job_kill' && isAnothers(session, call)) return 'ask'
  if (typeof needsApproval !== 'function') return needsApproval ? 'ask' : 'allow'
  return (await needsApproval(call.input as never, executionOf(session, call))) ? 'ask' : 'allow'
}

/** Its code is not the host's. An MCP tool that is given a schema is not dynamic, but still names its client. */
export function isForeign(tool: AgentTool): boolean {
  return tool.type === 'dynamic' || '_meta' in tool || 'clientName' in metadataOf(tool)
}

const isReadOnly = (tool: AgentTool): boolean =>
  tool.effect === 'reads' || metadataOf(tool).annotations?.readOnlyHint === true

const metadataOf = (tool: object) =>
  Object((tool as { metadata?: unknown }).metadata) as { annotations?: { readOnlyHint?: unknown } }

/** Every owner reaches the jobs that have none. A job out of its reach is refused by the tool. */
function isAnothers({ jobs, owner }: Session, { input }: ToolCall): boolean {
  const job = attempt(() => jobs.get(bareId((input as { job_id: string }).job_id), owner))
  return job !== undefined && job.ownerSession !== owner.id
}

/** What the AI SDK gives a tool: the messages are those that led to the call. */
export function executionOf({ view, options }: Session, { id, signal }: ToolCall) {
  const messages = messagesOf(view.exchanges.slice(0, -1), options.model.provider)
  return { toolCallId: id, abortSignal: signal, messages, context: undefined }
}

const own = (verdicts: Readonly<Record<string, Verdict>>, name: string): Verdict | undefined =>
  Object.hasOwn(verdicts, name) ? verdicts[name] : undefined
