import type { FinishReason, ModelMessage, StepResult, ToolSet } from 'ai'
import type { Reply } from '../../../machines/agent/agent-setup.js'
import { bytesOf, clip, messageOf } from '../../text.js'
import { withEither } from '../../with-either.js'
import { asError } from './as-error.js'
import { toolsOnOffer } from './goal.js'
import { sdk } from './sdk.js'
import type { Session } from './session.js'
import { exchangesOf, messagesOf } from './view.js'

interface Prompt {
  system: string
  messages: ModelMessage[]
  tools?: ToolSet
}

type Answer = Pick<
  StepResult<ToolSet>,
  'text' | 'toolCalls' | 'response' | 'usage' | 'finishReason' | 'rawFinishReason'
>

const unfinished: Partial<Record<FinishReason, string>> = {
  length: 'it reached the limit on output; raise settings.maxOutputTokens, or ask for the rest',
  'content-filter': 'it was refused, or stopped by a content filter',
  error: 'the provider stopped it with an error',
}

/** One model request. The reply is recorded, and its calls are left for the next state to run. */
export async function request(session: Session, signal: AbortSignal): Promise<Reply> {
  const prompt = promptOf(session)
  const answer = await ask(session, prompt, signal, (text) => session.tell({ type: 'text', text }))
  const { text, toolCalls, response, usage } = answer
  session.tokensPerByte = Math.max(1 / 4, (usage.inputTokens ?? 0) / (await sizeOf(prompt)))
  signal.throwIfAborted()

  const content = response.messages.find((message) => message.role === 'assistant')?.content
  if (Array.isArray(content)) session.record({ type: 'reply', content })
  session.calls = toolCalls
    .filter((call) => !call.providerExecuted)
    .map(({ toolCallId: id, toolName: name, input, invalid, error }) => {
      return {
        id,
        name,
        input: input as unknown,
        problem: invalid ? clip(messageOf(error), 2000) : undefined,
      }
    })
  if (session.calls.length === 0) checkFinished(answer)
  return { text, calls: session.calls.length }
}

/** Half an answer must not pass for one. It stays in the log, so a person can ask for the rest. */
function checkFinished({ finishReason, rawFinishReason }: Answer): void {
  // The SDK calls a gateway's `error` "other".
  const why = unfinished[rawFinishReason === 'error' ? rawFinishReason : finishReason]
  if (why) throw new Error(`the model's reply is unfinished: ${why}`)
}

export function promptOf(session: Session): Prompt {
  const { options, jobTools, log } = session
  // Without these two, the SDK only reports a call, and permission is ours to give.
  const described = Object.entries(toolsOnOffer(session)).map(
    ([name, { execute: _execute, needsApproval: _needsApproval, ...tool }]) => [name, tool],
  )
  return {
    system: [options.system, jobTools.guidance].filter(Boolean).join('\n\n'),
    messages: messagesOf(exchangesOf(log.entries)),
    tools: Object.fromEntries(described) as ToolSet,
  }
}

/** In bytes, much as it goes over the wire. */
export async function sizeOf({ tools = {}, ...prompt }: Prompt): Promise<number> {
  const schemas = Object.values(tools).map(async ({ description, inputSchema }) => [
    description,
    await sdk.asSchema(inputSchema).jsonSchema,
  ])
  return bytesOf(JSON.stringify([prompt, await Promise.all(schemas)]))
}

export async function ask(
  { options, log }: Session,
  prompt: Prompt,
  abortSignal: AbortSignal,
  onText?: (text: string) => void,
): Promise<Answer> {
  abortSignal.throwIfAborted()
  log.flush()
  const call = { ...options.settings, ...prompt, model: options.model, abortSignal }
  if (!options.stream) {
    const result = await sdk.generateText(call)
    if (result.text && !abortSignal.aborted) onText?.(result.text)
    return result
  }
  // This signal also closes a stream that has failed.
  return withEither(abortSignal, undefined, async (signal) => {
    // The SDK's own `onError` would print what is thrown below.
    const result = sdk.streamText({ ...call, abortSignal: signal, onError() {} })
    for await (const part of result.fullStream) {
      signal.throwIfAborted()
      if (part.type === 'error') throw asError(part.error)
      if (part.type === 'text-delta') onText?.(part.text)
    }
    return (await result.steps)[0]!
  })
}
