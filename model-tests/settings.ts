/** fast-check's parameters. XSTATE_JOBS_SEED replaces the seed, and XSTATE_JOBS_RUNS the number of runs. */
export function propertySettings(quickRuns: number) {
  return {
    seed: integerFrom('XSTATE_JOBS_SEED') ?? 1,
    numRuns: integerFrom('XSTATE_JOBS_RUNS') ?? quickRuns,
  }
}

export const isLongRun = Boolean(process.env.XSTATE_JOBS_RUNS)

/** A long run takes as long as it takes. */
export const propertyTimeoutMs = isLongRun ? 0 : 120_000

function integerFrom(name: string) {
  const text = process.env[name]
  if (!text) return undefined
  const value = Number(text)
  if (Number.isSafeInteger(value) && value > 0) return value
  throw new Error(`invalid ${name}: expected a positive whole number, got "${text}"`)
}
