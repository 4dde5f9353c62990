import type { Opening } from './context.js'
import type { Resource } from './resource.js'

/** Node publishes no way to ask a timer for its delay, or whether it is over. */
export type Timer = NodeJS.Timeout & { _idleTimeout: number; _repeat: number | null; _destroyed: boolean }

/** An unreferenced timer that is shorter than this is part of the ending. */
const briefMs = 25

export function timerResource(timer: Timer, { witness, origin }: Opening): Resource {
  const { _idleTimeout: delayMs, _repeat: repeats } = timer
  let fired = false
  const resource: Resource = {
    kind: 'timer',
    origin,
    describe: () => `${repeats ? 'an interval' : 'a timer'} of ${Math.round(delayMs)} ms`,
    isOpen: () => !timer._destroyed,
    close: () => timer.close(),
    isBackground: () => !timer.hasRef(),
    isForeign() {
      const caller = origin.callerOf(/^node:(internal\/)?timers/)
      if (caller.startsWith('node:') || origin.isWithin(/undici/)) return true
      return !timer.hasRef() && !repeats && (delayMs < briefMs || caller.includes('node_modules'))
    },
    ranOut: () => fired && !repeats,
    onCallback() {
      fired = true
      if (timer.hasRef()) witness.waited(resource, 'fired', delayMs)
    },
  }
  return resource
}
