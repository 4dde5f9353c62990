import type { StepResult, ToolCallRepairFunction, ToolSet } from 'ai'
import { bytesOf } from '../../text/wording.js'
import { unlessAborted } from './abort.js'
import { asError } from './as-error.js'
import { offeredName } from './log/messages.js'
import type { Usage } from './log/usage.js'
import { providerMiddleware, type Listener, type SilenceLimits } from './middleware.js'
import type { Prompt } from './prompt.js'
import { sdk } from './sdk.js'
import type { Session } from './session.js'

export type Answer = Pick<
  StepResult<ToolSet>,
  'text' | 'reasoningText' | 'toolCalls' | 'response' | 'usage' | 'finishReason' | 'rawFinishReason'
>

type Call = Parameters<typeof sdk.generateText<ToolSet>>[0] & Parameters<typeof sdk.streamText<ToolSet>>[0]
type Model = Parameters<typeof sdk.wrapLanguageModel>[0]['model']

/** One answer from the model. */
export async function ask(
  { options, log }: Session,
  { messages, ...prompt }: Prompt,
  abortSignal: AbortSignal,
  listener?: Listener,
): Promise<Answer> {
  abortSignal.throwIfAborted()
  await unlessAborted(abortSignal, log.flush())
  abortSignal.throwIfAborted()
  const { settings, stream } = options
  const middleware = providerMiddleware(Object(settings?.timeout) as SilenceLimits, listener)
  const call: Call = {
    ...settings,
    ...prompt,
    model: options.model,
    abortSignal,
    experimental_repairToolCall: byOfferedName,
    // The SDK checks all of `messages` against its schema in every call, which would be most of a long session's work.
    // But a tool's input hooks are given this list, so it is whole if there are any.
    messages: Object.values(prompt.tools ?? {}).some(hasInputHook) ? messages : messages.slice(0, 1),
    // By now the SDK has adapted the model of an older provider package.
    prepareStep: ({ model }) => ({
      messages,
      model: sdk.wrapLanguageModel({ model: model as Model, middleware }),
    }),
  }
  if (stream) return streamed(call)
  const result = await sdk.generateText(call)
  if (result.reasoningText && !abortSignal.aborted) listener?.onPiece('reasoning', result.reasoningText)
  if (result.text && !abortSignal.aborted) listener?.onPiece('text', result.text)
  return result
}

const hasInputHook = (tool: ToolSet[string]): boolean =>
  'onInputStart' in tool || 'onInputDelta' in tool || 'onInputAvailable' in tool

/** A budget must also hold with a provider that counts nothing. */
export function usageOf({ options }: Session, { usage, response }: Answer, promptBytes: number): Usage {
  const counted = {
    inputTokens: usage.inputTokens || 0,
    outputTokens: usage.outputTokens || 0,
    cachedInputTokens: usage.inputTokenDetails.cacheReadTokens || 0,
    cacheWriteTokens: usage.inputTokenDetails.cacheWriteTokens || 0,
  }
  if (counted.inputTokens + counted.outputTokens > 0 || options.tokenBudget === undefined) return counted
  const outputTokens = Math.ceil(bytesOf(JSON.stringify(response.messages)) / 4)
  return { ...counted, inputTokens: Math.ceil(promptBytes / 4), outputTokens, estimated: true }
}

async function streamed(call: Call): Promise<Answer> {
  // The SDK's own `onError` would print what is thrown below.
  const result = sdk.streamText({ ...call, onError() {} })
  for await (const part of result.fullStream) {
    if (part.type === 'abort') throw new DOMException(part.reason ?? 'it timed out', 'TimeoutError')
    if (part.type === 'error') throw asError(part.error)
  }
  return (await result.steps)[0]!
}

/** A model that has read a tool's own name in a prompt calls it by that. */
const byOfferedName: ToolCallRepairFunction<ToolSet> = async ({ toolCall }) => {
  const toolName = offeredName(toolCall.toolName)
  return toolName === toolCall.toolName ? null : { ...toolCall, toolName }
}
