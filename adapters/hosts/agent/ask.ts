import { setTimeout as sleep } from 'node:timers/promises'
import type { StepResult, ToolCallRepairFunction, ToolSet } from 'ai'
import { withEither } from '../../flow/with-either.js'
import { bytesOf } from '../../text/wording.js'
import { unlessAborted } from './abort.js'
import { asError } from './as-error.js'
import { offeredName } from './log/messages.js'
import type { Usage } from './log/usage.js'
import { asTheHost, patiently } from './patience.js'
import type { Prompt } from './prompt.js'
import { closedEarly, isLasting } from './refusals.js'
import { sdk } from './sdk.js'
import type { Session } from './session.js'

export type Answer = Pick<
  StepResult<ToolSet>,
  'text' | 'reasoningText' | 'toolCalls' | 'response' | 'usage' | 'finishReason' | 'rawFinishReason'
>

export interface Listener {
  onPiece(type: 'text' | 'reasoning', text: string): void
  /** The text so far is void, and the reply begins again. */
  onRetry(error: Error): void
}

type Call = Parameters<typeof sdk.streamText<ToolSet>>[0] & { abortSignal: AbortSignal }

/** One answer from the model. The SDK retries a request that is refused, and this retries a stream that breaks. */
export async function ask(
  { options, log }: Session,
  prompt: Prompt,
  abortSignal: AbortSignal,
  listener?: Listener,
): Promise<Answer> {
  abortSignal.throwIfAborted()
  await unlessAborted(abortSignal, log.flush())
  abortSignal.throwIfAborted()
  const { model, settings, stream } = options
  const call = { ...settings, ...prompt, model, abortSignal, experimental_repairToolCall: byOfferedName }
  if (!stream) {
    const result = await patiently(() => sdk.generateText(call))
    if (result.reasoningText && !abortSignal.aborted) listener?.onPiece('reasoning', result.reasoningText)
    if (result.text && !abortSignal.aborted) listener?.onPiece('text', result.text)
    return result
  }
  for (let retries = 0; ; retries++) {
    const answer = await patiently(() =>
      streamed(call, (...piece) => asTheHost(() => listener?.onPiece(...piece))),
    )
    if (!(answer instanceof Error)) return answer
    if (retries >= (settings?.maxRetries ?? 2)) throw answer
    await sleep(Math.min(500 * 4 ** retries, 30_000), undefined, { signal: abortSignal })
    listener?.onRetry(answer)
  }
}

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

/** Gives the error of a stream that is worth another try, and throws any other. */
function streamed(call: Call, onPiece: Listener['onPiece']): Promise<Answer | Error> {
  // This signal also closes a stream that has failed.
  return withEither(call.abortSignal, undefined, async (signal) => {
    let began = false
    try {
      // The SDK's own `onError` would print what is thrown below.
      const result = sdk.streamText({ ...call, abortSignal: signal, onError() {} })
      for await (const part of result.fullStream) {
        signal.throwIfAborted()
        if (part.type === 'abort') throw new DOMException(part.reason ?? 'it timed out', 'TimeoutError')
        if (part.type === 'error') throw part.error
        if (part.type === 'start-step') began = true
        if (part.type === 'text-delta') onPiece('text', part.text)
        if (part.type === 'reasoning-delta' && part.text) onPiece('reasoning', part.text)
      }
      const step = (await result.steps)[0]!
      return closedEarly(step) ? new Error("the model's reply is unfinished: its stream closed early") : step
    } catch (error) {
      const broke = began || sdk.NoOutputGeneratedError.isInstance(error)
      if (broke && !signal.aborted && !isLasting(error)) return asError(error)
      throw asError(error)
    }
  })
}

/** A model that has read a tool's own name in a prompt calls it by that. */
const byOfferedName: ToolCallRepairFunction<ToolSet> = async ({ toolCall }) => {
  const toolName = offeredName(toolCall.toolName)
  return toolName === toolCall.toolName ? null : { ...toolCall, toolName }
}
