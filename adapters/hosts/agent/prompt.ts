import type { ModelMessage, ToolSet } from 'ai'
import { bytesOf } from '../../text/wording.js'
import type { LoggedTool, SessionEntry } from './log/entries.js'
import { messagesOf, offeredName } from './log/messages.js'
import { sizeOf, View } from './log/view.js'
import { isAlwaysDenied } from './permission.js'
import { repaired } from './repairs.js'
import { sdk } from './sdk.js'
import type { Session } from './session.js'
import type { AgentTool } from './tool.js'

export interface Prompt {
  system?: string
  messages: ModelMessage[]
  tools?: ToolSet
}

/** The system prompt and the tools of the next step. Its entry says what has changed, and the request follows the log. */
export async function offer(session: Session): Promise<Session['step']> {
  const { options, plugins, view } = session
  const tools = new Map([...session.tools()].filter(([name]) => !isAlwaysDenied(options, name)))
  const texts = [options.system, ...Array.from(plugins.each('prompt'), ({ from, value }) => from.run(value))]
  const system = texts.filter((text) => typeof text === 'string' && text.trim()).join('\n\n')
  const described = await Promise.all(Array.from(tools, ([name, { tool }]) => describe(name, tool)))
  const before = view.request
  const changes = {
    ...(system !== before.system && { system }),
    ...(JSON.stringify(described) !== JSON.stringify(before.tools) && { tools: described }),
  }
  return { tools, entry: { type: 'step', ...changes } }
}

export function promptOf({ step }: Session, view: View): Prompt {
  const { system, exchanges } = view.request
  // Without these two, the SDK only reports a call, and permission is ours to give.
  const tools = Array.from(step.tools, ([name, { tool }]) => {
    const { execute: _execute, needsApproval: _needsApproval, ...described } = tool
    return [offeredName(name), described]
  })
  return {
    ...(system && { system }),
    messages: messagesOf(exchanges),
    tools: Object.fromEntries(tools) as ToolSet,
  }
}

/**
 * Rebuilds the system prompt, tools and messages that the model is sent after these entries of a log. Give the
 * entries before a `reply` to see the request that it answered. `provider` is the model's `provider`, as some need
 * their own form.
 */
export function requestAfter(entries: readonly SessionEntry[], provider = '') {
  const { system, tools, exchanges } = new View(entries).request
  return { system, tools, messages: repaired(messagesOf(exchanges), provider) }
}

/** In bytes, much as it goes over the wire. */
export function promptSize({ view }: Session): number {
  const { system, tools, exchanges } = view.request
  return exchanges.reduce((sum, exchange) => sum + sizeOf(exchange), bytesOf(JSON.stringify([system, tools])))
}

const schemas = new WeakMap<AgentTool, unknown>()

async function describe(name: string, tool: AgentTool): Promise<LoggedTool> {
  if (!schemas.has(tool)) schemas.set(tool, await sdk.asSchema(tool.inputSchema).jsonSchema)
  const { description, strict, inputExamples, providerOptions } = tool
  const rest =
    tool.type === 'provider' ? { id: tool.id, args: tool.args } : { strict, inputExamples, providerOptions }
  return {
    name: offeredName(name),
    description: description as string,
    inputSchema: schemas.get(tool),
    ...rest,
  }
}
