import type { Verdict } from '../../../machines/agent/call-machine.js'
import { checkChoice } from '../../checks.js'
import type { AgentTool, ToolCall } from './options.js'
import type { Session } from './session.js'
import { exchangesOf, messagesOf } from './view.js'

export async function verdictOn(session: Session, call: ToolCall, tool: AgentTool): Promise<Verdict> {
  const { policy = {} } = session.options
  const verdict = typeof policy === 'function' ? await policy(call) : own(policy, call.name)
  if (verdict === undefined) return byDefault(session, call, tool)
  checkChoice('verdict of the policy', verdict, ['allow', 'deny', 'ask'])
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
  if (typeof needsApproval !== 'function') return needsApproval ? 'ask' : 'allow'
  return (await needsApproval(call.input as never, executionOf(session, call))) ? 'ask' : 'allow'
}

/** What the AI SDK gives a tool: the messages are those that led to the call. */
export function executionOf({ log }: Session, { id, signal }: ToolCall) {
  return { toolCallId: id, abortSignal: signal, messages: messagesOf(exchangesOf(log.entries).slice(0, -1)) }
}

const own = (verdicts: Readonly<Record<string, Verdict>>, name: string): Verdict | undefined =>
  Object.hasOwn(verdicts, name) ? verdicts[name] : undefined
