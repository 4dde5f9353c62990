const longestTimerMs = 2 ** 31 - 1
/** A timer that is later than this was held up: the process was stopped, or too busy to see what happened. */
const lateMs = 50

/**
 * Resolves with the event, or when the time is up and what has already happened has been seen. Time that a stall took
 * is given back, once, for the event may have been waiting on this process. It leaves no timer.
 */
export function within(limitMs: number, event: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const waitMs = Math.min(Math.max(0, limitMs), longestTimerMs)
    const dueAt = performance.now() + waitMs
    // Timers run before the event loop looks at pipes and children, and immediates after.
    const giveUp = () => void setImmediate(resolve)
    let timer = setTimeout(() => {
      const overdueMs = performance.now() - dueAt
      if (overdueMs > lateMs) timer = setTimeout(giveUp, Math.min(overdueMs, waitMs))
      else giveUp()
    }, waitMs)
    void event.then(() => resolve(clearTimeout(timer)))
  })
}
