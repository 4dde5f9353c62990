import type { ModelMessage, ToolSet } from 'ai'
import { bytesOf } from '../../text/wording.js'
import { toolsOnOffer } from './goal.js'
import { messagesOf, offeredName } from './messages.js'
import { sdk } from './sdk.js'
import type { Session } from './session.js'
import { sizeOf } from './view.js'

export interface Prompt {
  system: string
  messages: ModelMessage[]
  tools?: ToolSet
}

export function promptOf(session: Session): Prompt {
  // Without these two, the SDK only reports a call, and permission is ours to give.
  const described = Object.entries(toolsOnOffer(session)).map(
    ([name, { execute: _execute, needsApproval: _needsApproval, ...tool }]) => [offeredName(name), tool],
  )
  return {
    system: systemOf(session),
    messages: messagesOf(session.view.exchanges, session.options.model.provider),
    tools: Object.fromEntries(described) as ToolSet,
  }
}

/** In bytes, much as it goes over the wire. */
export async function promptSize(session: Session): Promise<number> {
  const schemas = Object.values(toolsOnOffer(session)).map(async ({ description, inputSchema }) => [
    description,
    await sdk.asSchema(inputSchema).jsonSchema,
  ])
  const fixed = bytesOf(JSON.stringify([systemOf(session), await Promise.all(schemas)]))
  return session.view.exchanges.reduce((sum, exchange) => sum + sizeOf(exchange), fixed)
}

const systemOf = ({ options, jobTools }: Session): string =>
  [options.system, jobTools.guidance].filter(Boolean).join('\n\n')
