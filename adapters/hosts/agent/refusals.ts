// What a provider means by the way that it ends or refuses a request. Providers share no codes, so words are matched.
import type { FinishReason } from 'ai'

const unfinished: Partial<Record<FinishReason, string>> = {
  length: 'it reached the limit on output',
  'content-filter': 'it was refused, or stopped by a content filter',
  error: 'the provider stopped it with an error',
}

const tooLong =
  /(prompt|input|request) (is )?too (long|large)|context[ _](length|window|size|limit)|maximum (prompt length|number of tokens)|reduce the length/i

interface Ending {
  finishReason: FinishReason
  rawFinishReason: string | undefined
}

export function whyUnfinished({ finishReason, rawFinishReason }: Ending): string | undefined {
  // The SDK calls a gateway's `error` "other".
  return unfinished[rawFinishReason === 'error' ? rawFinishReason : finishReason]
}

/** A stream with no stop event. Only `ai` 7 has a name for it. */
export const closedEarly = ({ finishReason, rawFinishReason }: Ending): boolean =>
  ['other', 'interrupted'].includes(finishReason) && rawFinishReason === undefined

/** The provider has more to do, and goes on when it is sent the reply so far. */
export const isPaused = ({ rawFinishReason }: Ending): boolean =>
  rawFinishReason === 'pause_turn' || rawFinishReason === 'compaction'

export function isTooLong(error: unknown): boolean {
  const { statusCode, message } = refusalIn(error)
  return statusCode === 413 || (statusCode !== 429 && tooLong.test(message))
}

export function isAboutMedia(error: unknown): boolean {
  const { statusCode, message } = refusalIn(error)
  return statusCode !== 429 && /image|media[ _]type|multi-?modal|\bvision\b|\bpdf\b/i.test(message)
}

/** The same request would fail again, or the SDK has retried it already, or the host's own time limit is up. */
export function isLasting(error: unknown): boolean {
  const { statusCode = 500, name } = Object(error) as { statusCode?: number; name?: string }
  if (name === 'AI_RetryError' || name === 'TimeoutError' || isTooLong(error)) return true
  return statusCode >= 400 && statusCode < 500 && ![408, 409, 429].includes(statusCode)
}

function refusalIn(error: unknown): { statusCode: number | undefined; message: string } {
  const { lastError = error } = Object(error) as { lastError?: unknown }
  const { statusCode, message, name } = Object(lastError) as Partial<Error> & { statusCode?: number }
  // Our own errors quote paths, which may hold any word.
  return { statusCode, message: name === 'JobError' ? '' : String(message) }
}
