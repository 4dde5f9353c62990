import type { Clock } from '../machines/contract/registry.js'

// A longer delay overflows in `setTimeout`, which then fires at once.
const longestDelayMs = 2 ** 31 - 1

/** A timeout of any length on the injected clock. Returns the function that clears it. */
export function startTimer(clock: Clock, delayMs: number, callback: () => void): () => void {
  let handle: unknown
  const arm = (leftMs: number): void => {
    handle =
      leftMs > longestDelayMs
        ? clock.setTimeout(() => arm(leftMs - longestDelayMs), longestDelayMs)
        : clock.setTimeout(callback, leftMs)
  }
  arm(delayMs)
  return () => clock.clearTimeout(handle)
}

export function now(clock: Clock): number {
  return clock.now?.() ?? Date.now()
}
