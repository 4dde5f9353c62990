import { randomUUID } from 'node:crypto'
import type { Verdict } from '../../../machines/agent/call-machine.js'
import { choice } from '../../options/fields.js'
import { check, invalid } from '../../options/schema.js'
import { unlessAborted } from './abort.js'
import { messagesOf } from './log/messages.js'
import type { AgentSettings, Decision } from './options.js'
import { repaired } from './repairs.js'
import type { KnownTool, Session } from './session.js'
import type { AgentTool, ToolCall, ToolExecution } from './tool.js'

const strictestFirst = ['deny', 'ask', 'allow'] as const

export const verdictField = choice(['allow', 'deny', 'ask'])

export const isAlwaysDenied = ({ policy = {} }: AgentSettings, name: string): boolean =>
  typeof policy !== 'function' && listed(policy, name) === 'deny'

/**
 * A call that repeats another has that one's verdict, which a rule about its own tool can only make stricter. So can a
 * question for the person.
 */
export async function verdictOn(
  session: Session,
  call: ToolCall,
  known: KnownTool,
  repeated: ToolCall | undefined,
): Promise<Verdict> {
  const subject = repeated ?? call
  const verdict = (await ruleOn(session, subject)) ?? (await byDefault(session, subject, known))
  return strictestOf([verdict, repeated && (await ruleOn(session, call)), call.question && 'ask'])!
}

const strictestOf = (given: unknown[]) => strictestFirst.find((verdict) => given.includes(verdict))

async function ruleOn({ options, plugins }: Session, call: ToolCall): Promise<Verdict | undefined> {
  const { policy = {} } = options
  const hosts = typeof policy === 'function' ? await policy(call) : listed(policy, call.name)
  const ofPlugins = () => Array.from(plugins.each('policy'), ({ from, value }) => from.run(() => value(call)))
  const given = await plugins.whenActive(() => (hosts === undefined ? ofPlugins() : [hosts]))
  for (const verdict of given)
    if (verdict !== undefined) check('verdict of the policy', verdictField, verdict)
  return strictestOf(given)
}

/** `onWait` is called if the answer does not come at once. */
export async function askPerson(session: Session, call: ToolCall, onWait = () => {}): Promise<Decision> {
  const { approve } = session.options
  if (!approve) throw new Error('It needs approval, and there is nobody to ask.')
  if (approve === 'events' || session.questions.activeCount > 0) onWait()
  return session.questions(async () => {
    const { id: callId, name, input, agentId, signal } = call
    signal.throwIfAborted()
    const question = {
      id: randomUUID(),
      callId,
      name,
      input,
      agentId,
      ...(call.question && { question: call.question }),
    }
    const byEvent = approve === 'events' && new Promise<Decision>((answer) => (session.answer = answer))
    let approved = false
    session.send({ type: 'person.asked', question })
    session.tell({ type: 'approval.requested', ...question })
    try {
      const given = approve !== 'events' && approve(call)
      if ('then' in Object(given)) onWait()
      // An unanswered question must not keep the next one from being asked.
      const answer: unknown = await unlessAborted(signal, byEvent || given)
      const { approved: said = answer, reason } = Object(answer) as Record<string, unknown>
      approved = said === true
      return { approved, reason: typeof reason === 'string' ? reason.trim() : undefined }
    } finally {
      session.answer = undefined
      session.send({ type: 'person.answered' })
      session.tell({ type: 'approval.ended', id: question.id, approved })
    }
  })
}

export async function objectionTo(
  { options, plugins }: Session,
  call: ToolCall,
): Promise<string | undefined> {
  for (const guard of options.guards ?? []) {
    const reason = reasonIn(await guard(call))
    if (reason) return reason
  }
  // Plugins may come while others' guards are at work, and no call may pass by one.
  for (const asked = new Set(); ;) {
    const next = await plugins.whenActive(() => [...plugins.each('guard')].find((part) => !asked.has(part)))
    if (!next) return undefined
    asked.add(next)
    if (!next.from.parts.has(next)) continue
    const reason = reasonIn(await next.from.heed(call.signal, () => next.value(call)))
    if (reason) return reason
  }
}

/** Only a plain yes, or no answer, lets the call pass, so that a guard's mistake never opens the way. */
function reasonIn(answer: unknown): string | undefined {
  if (answer === true || answer === undefined || answer === null) return undefined
  const reason = answer instanceof Error ? answer.message : answer
  if (reason === false || typeof reason === 'string') return reason || 'A guard refused it.'
  throw invalid('answer of a guard', 'a reason, a boolean or nothing')
}

async function byDefault(session: Session, call: ToolCall, known: KnownTool): Promise<Verdict> {
  const { tool } = known
  const { effect, needsApproval } = tool
  if (effect === 'runs' || effect === 'delegates') return 'ask'
  if (isForeign(tool) && !isReadOnly(tool)) return 'ask'
  if (typeof needsApproval !== 'function') return needsApproval ? 'ask' : 'allow'
  return (await needsApproval(call.input as never, executionOf(session, call, known))) ? 'ask' : 'allow'
}

/** Its code is not the host's. An MCP tool that is given a schema is not dynamic, but still names its client. */
export function isForeign(tool: AgentTool): boolean {
  return tool.type === 'dynamic' || '_meta' in tool || 'clientName' in metadataOf(tool)
}

const isReadOnly = (tool: AgentTool): boolean =>
  tool.effect === 'reads' || metadataOf(tool).annotations?.readOnlyHint === true

const metadataOf = (tool: object) =>
  Object((tool as { metadata?: unknown }).metadata) as { annotations?: { readOnlyHint?: unknown } }

export function executionOf(session: Session, { id, signal }: ToolCall, { part }: KnownTool) {
  const { view, options, jobs } = session
  const messages = repaired(messagesOf(view.request.exchanges.slice(0, -1)), options.model.provider)
  const owner = part?.from.owner ?? session.owner
  const execution: ToolExecution = { toolCallId: id, abortSignal: signal, messages, jobs, owner }
  return { ...execution, context: undefined }
}

function listed(verdicts: Readonly<Record<string, Verdict>>, name: string): Verdict | undefined {
  const own = (key: string) => (Object.hasOwn(verdicts, key) ? verdicts[key] : undefined)
  return own(name) ?? own('*')
}
