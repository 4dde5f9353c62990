import type { Clock } from '../../actors/index.js'
import { invalid } from '../options/schema.js'
import { nextTurn } from './next-turn.js'

/** A clock for a registry or an XState actor that moves only when it is told to. */
export interface VirtualClock extends Required<Clock> {
  /** Moves time on, and fires the timers that fall due, in order. Promises run before the first and after each. */
  advance(this: void, ms: number): Promise<void>
  /** The number of timers that have neither fired nor been cleared. */
  readonly pendingTimers: number
}

/** Makes a clock that moves only when you call `advance`. Its time begins at `startAt` milliseconds. */
export function createVirtualClock(startAt = 0): VirtualClock {
  const timers = new Set<{ dueAt: number; callback(): void }>()
  let time = startAt
  return {
    now: () => time,
    setTimeout(callback, delayMs) {
      const timer = { dueAt: time + Math.max(0, delayMs || 0), callback }
      timers.add(timer)
      return timer
    },
    clearTimeout: (timer) => void timers.delete(timer as never),
    get pendingTimers() {
      return timers.size
    },
    async advance(ms) {
      if (!(Number.isFinite(ms) && ms >= 0)) {
        throw invalid('advance', `milliseconds, 0 or more, got ${ms}`)
      }
      const endAt = time + ms
      for (;;) {
        await nextTurn()
        const [next] = [...timers].filter(({ dueAt }) => dueAt <= endAt).sort((a, b) => a.dueAt - b.dueAt)
        time = Math.max(time, next?.dueAt ?? endAt)
        if (!next) return
        timers.delete(next)
        next.callback()
      }
    },
  }
}
