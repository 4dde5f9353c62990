// What a provider means by the way that it ends or refuses a request. Providers share no codes, so words are matched.
import type { FinishReason } from 'ai'

const unfinished: Partial<Record<FinishReason, string>> = {
  length: 'it reached the limit on output',
  'content-filter': 'it was refused, or stopped by a content filter',
  error: 'the provider stopped it with an error',
}

const tooLong = [
  /(prompt|input|request) (is )?too (long|large)/i,
  /context[ _](length|window|size|limit)/i,
  /maximum (prompt length|number of tokens)|reduce the length/i,
  /exceeded model token limit|range of input length should be|prompt exceeds max length/i,
  // Other things have limits too, and a summary would not help with those.
  /^(?!.*(image|tools|max_\w*tokens)).*exceeds the limit of/is,
]

const media = /image|media[ _]type|multi-?modal|\bvision\b|\bpdf\b/i
const unusable = /unsupported|not support|that support|invalid|missing|decod/i
const staleThinking = /bound to a different conversation|signature.*thinking|thinking.*signature/i

interface Ending {
  finishReason: FinishReason
  rawFinishReason: string | undefined
}

export function whyUnfinished({ finishReason, rawFinishReason }: Ending): string | undefined {
  // The SDK calls a gateway's `error` "other".
  return unfinished[rawFinishReason === 'error' ? rawFinishReason : finishReason]
}

/** A stream with no stop event. Only `ai` 7 has a name for it. */
export const closedEarly = (
  { unified, raw }: { unified: string; raw?: string | undefined } = { unified: 'other' },
): boolean => ['other', 'interrupted'].includes(unified) && raw === undefined

/** The provider has more to do, and goes on when it is sent the reply so far. */
export const isPaused = ({ rawFinishReason }: Ending): boolean =>
  rawFinishReason === 'pause_turn' || rawFinishReason === 'compaction'

export function isTooLong(error: unknown): boolean {
  const { statusCode, message } = refusalIn(error)
  return statusCode === 413 || (statusCode !== 429 && tooLong.some((words) => words.test(message)))
}

export function isAboutMedia(error: unknown): boolean {
  const { statusCode = 500, message } = refusalIn(error)
  // Gateways and local servers also answer 404 or 500 for an image that the model cannot take.
  const blamesRequest =
    [400, 415, 422].includes(statusCode) || ([404, 500].includes(statusCode) && unusable.test(message))
  return blamesRequest && media.test(message)
}

/** The newest Claude models sign their thinking together with all that came before it, and refuse it once that changes. */
export function isAboutThinking(error: unknown): boolean {
  const { statusCode = 400, message } = refusalIn(error)
  return statusCode === 400 && staleThinking.test(message)
}

/** Node's `fetch` has given up on a silent server, which by default it does after 300 s. */
export function isFetchTimeout(error: unknown): boolean {
  const { code, cause } = Object(error) as { code?: unknown; cause?: unknown }
  if (code === 'UND_ERR_HEADERS_TIMEOUT' || code === 'UND_ERR_BODY_TIMEOUT') return true
  return cause !== undefined && isFetchTimeout(cause)
}

/** The same request would fail again. */
export function isLasting(error: unknown): boolean {
  const { statusCode = 500 } = refusalIn(error)
  if (isTooLong(error) || isAboutThinking(error)) return true
  return statusCode >= 400 && statusCode < 500 && ![408, 409, 429].includes(statusCode)
}

function refusalIn(error: unknown): { statusCode: number | undefined; message: string } {
  const { lastError = error } = Object(error) as { lastError?: unknown }
  const { statusCode, message, name } = Object(lastError) as Partial<Error> & { statusCode?: number }
  // Our own errors quote paths, which may hold any word.
  return { statusCode, message: name === 'JobError' ? '' : String(message) }
}
