// What stands between the agent and any provider: repairs, cache marks, and which failures are tried again.
import type { LanguageModelMiddleware, ModelMessage } from 'ai'
import { withEither } from '../../flow/with-either.js'
import { asError } from './as-error.js'
import { closedEarly, isFetchTimeout, isLasting } from './refusals.js'
import { repaired } from './repairs.js'
import { sdk } from './sdk.js'

type Request = Parameters<NonNullable<LanguageModelMiddleware['wrapStream']>>[0]
type Params = Request['params']
type Stream = Awaited<ReturnType<Request['doStream']>>['stream']
type StreamPart = Stream extends ReadableStream<infer Part> ? Part : never

export interface Listener {
  onPiece(type: 'text' | 'reasoning', text: string): void
  /** The text so far is void, and the reply begins again. */
  onRetry(error: Error): void
}

/** The AI SDK's limits on a stream's silence. Only `ai` 7 has the first. */
export interface SilenceLimits {
  firstChunkMs?: number | undefined
  chunkMs?: number | undefined
}

/**
 * For one request. The SDK is given a stream only once it is whole, so a stream that breaks is a failed request, and
 * the SDK retries it like any other. The listener hears the pieces as they come.
 */
export function providerMiddleware(limits: SilenceLimits, listener?: Listener): LanguageModelMiddleware {
  let broken: Error | undefined

  async function wholeStream({ model, params }: Request, abortSignal: AbortSignal, giveUp: () => void) {
    if (broken) listener?.onRetry(broken)
    broken = undefined
    const { stream, ...rest } = await model.doStream({ ...params, abortSignal })
    const parts: StreamPart[] = []
    try {
      for await (const part of withinLimits(stream, limits, giveUp)) {
        abortSignal.throwIfAborted()
        if (part.type === 'error') throw part.error
        if (part.type === 'text-delta' && part.delta) listener?.onPiece('text', part.delta)
        if (part.type === 'reasoning-delta' && part.delta) listener?.onPiece('reasoning', part.delta)
        parts.push(part)
      }
      if (closedEarly(parts.findLast((part) => part.type === 'finish')?.finishReason))
        throw new Error("the model's reply is unfinished: its stream closed early")
    } catch (error) {
      abortSignal.throwIfAborted()
      throw isLasting(error) ? asError(error) : retryable((broken = asError(error)))
    }
    return {
      ...rest,
      stream: sdk.simulateReadableStream({ chunks: parts, initialDelayInMs: null, chunkDelayInMs: null }),
    }
  }

  return {
    specificationVersion: 'v3',
    async transformParams({ params, model }) {
      const prompt = repaired(params.prompt as ModelMessage[], model.provider) as Params['prompt']
      // No request begins as a summary's does, and a summary has no listener.
      const caches = listener && /anthropic|claude/i.test(model.provider + model.modelId)
      return { ...params, prompt: caches && !hasCacheMarks(params) ? withCacheMarks(prompt) : prompt }
    },
    wrapGenerate: ({ doGenerate }) => Promise.resolve(doGenerate()).catch(explainSilence),
    wrapStream(request) {
      const silence = new AbortController()
      const giveUp = () =>
        silence.abort(new DOMException("the model's stream was silent for too long", 'TimeoutError'))
      // This signal also closes a stream that has failed.
      return withEither(request.params.abortSignal, silence.signal, (signal) =>
        wholeStream(request, signal, giveUp),
      ).catch(explainSilence)
    },
  }
}

/** The SDK cannot keep these limits itself, because it does not see the stream arrive. */
async function* withinLimits(stream: Stream, { firstChunkMs, chunkMs }: SilenceLimits, giveUp: () => void) {
  const timerFor = (ms: number | undefined) => (ms === undefined ? undefined : setTimeout(giveUp, ms))
  let timer = timerFor(firstChunkMs)
  try {
    for await (const part of stream) {
      if (part.type !== 'stream-start' && part.type !== 'response-metadata') {
        clearTimeout(timer)
        timer = timerFor(chunkMs)
      }
      yield part
    }
  } finally {
    clearTimeout(timer)
  }
}

const retryable = (cause: Error): Error =>
  new sdk.APICallError({
    message: cause.message,
    cause,
    isRetryable: true,
    url: '',
    requestBodyValues: undefined,
  })

/** The SDK would retry this, and so pay again for a reply that will be just as slow. */
function explainSilence(cause: unknown): never {
  if (!isFetchTimeout(cause)) throw cause
  throw new Error(
    'the model was silent for longer than fetch waits; set stream: true, or give the provider a fetch that waits longer',
    { cause },
  )
}

/** A host that marks anything itself keeps control, since Anthropic limits the number and the order of the marks. */
const hasCacheMarks = ({ providerOptions, tools = [] }: Params): boolean =>
  /"cache_?control"/i.test(
    JSON.stringify([providerOptions, tools.map((tool) => tool.type === 'function' && tool.providerOptions)]),
  )

/** Marks the system prompt with the tools, the end of the request before this one, and the end of this one. */
function withCacheMarks(prompt: Params['prompt']): Params['prompt'] {
  const endOfPrevious = prompt.findLastIndex(({ role }) => role === 'assistant') - 1
  return prompt.map((message, index) =>
    message.role === 'system' || index === endOfPrevious || index === prompt.length - 1
      ? { ...message, providerOptions: { anthropic: { cacheControl: { type: 'ephemeral' } } } }
      : message,
  )
}
