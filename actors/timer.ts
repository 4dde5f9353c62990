import type { Clock } from '../machines/contract/options.js'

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

const lateMs = 50
const catchUpMs = { least: 300, most: 2000 }

/**
 * A timer for giving up on something. If it fires late, the host was paused or asleep, and what it waits for may have
 * happened meanwhile. The callback is then put off for a moment, so that the host can read its pending I/O first.
 */
export function startDeadline(clock: Clock, delayMs: number, callback: () => void): () => void {
  // A clock that has `now` is simulated, so lateness by the real time means nothing.
  if (clock.now) return startTimer(clock, delayMs, callback)
  const dueAt = Date.now() + delayMs
  let clear = startTimer(clock, delayMs, () => {
    const lateByMs = Date.now() - dueAt
    if (lateByMs < lateMs) return callback()
    clear = startTimer(clock, Math.min(Math.max(lateByMs, catchUpMs.least), catchUpMs.most), callback)
  })
  return () => clear()
}
