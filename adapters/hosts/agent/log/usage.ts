import * as z from 'zod'

/** A count of tokens. */
export interface Usage {
  /** All that the model read, from a cache or not. */
  inputTokens: number
  /** All that the model wrote. */
  outputTokens: number
  /** The part of the input that was read from the provider's cache. */
  cachedInputTokens: number
  /** The part of the input that was written to the provider's cache. */
  cacheWriteTokens: number
  /** Set if some of the count is an estimate, because a provider gave none and `tokenBudget` needed one. */
  estimated?: true | undefined
}

const tokens = z.number().min(0)

export const usageSchema = z.object({
  inputTokens: tokens,
  outputTokens: tokens,
  cachedInputTokens: tokens,
  cacheWriteTokens: tokens,
  estimated: z.literal(true).optional(),
})

export const noUsage: Usage = { inputTokens: 0, outputTokens: 0, cachedInputTokens: 0, cacheWriteTokens: 0 }

export function sumOf(first: Usage, second: Usage): Usage {
  return {
    inputTokens: first.inputTokens + second.inputTokens,
    outputTokens: first.outputTokens + second.outputTokens,
    cachedInputTokens: first.cachedInputTokens + second.cachedInputTokens,
    cacheWriteTokens: first.cacheWriteTokens + second.cacheWriteTokens,
    ...((first.estimated ?? second.estimated) && { estimated: true }),
  }
}

export const tokensIn = ({ inputTokens, outputTokens }: Usage): number => inputTokens + outputTokens
