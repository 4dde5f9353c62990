import * as z from 'zod'

export interface Usage {
  /** All that the model read, from a cache or not. */
  inputTokens: number
  outputTokens: number
  /** The part of the input that was read from the provider's cache. */
  cachedInputTokens: number
  /** The part of the input that was written to it. */
  cacheWriteTokens: number
  /** A provider gave no count, and the budget needed one. */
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
