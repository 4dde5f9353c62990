import type { Opening } from './context.js'
import type { Resource } from './resource.js'

/** Node publishes no way to ask a timer for its delay, or whether it is over, or to hold it. */
export type Timer = NodeJS.Timeout & {
  _idleTimeout: number
  _repeat: number | null
  _destroyed: boolean
}

/** An unreferenced timer that is shorter than this is part of the ending. */
const briefMs = 25

export function timerResource(timer: Timer, { witness, origin }: Opening): Resource {
  const { _idleTimeout: delayMs, _repeat: repeats } = timer
  let fired = false
  let isHeld = false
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
    repeats: Boolean(repeats),
    isIncidental: () => delayMs <= 1 && !repeats,
    hold() {
      isHeld = true
      return () => void (isHeld = false)
    },
    onCallback() {
      if (isHeld) return postpone(timer)
      fired = true
      if (timer.hasRef()) witness.waited(resource, 'fired')
    },
  }
  return resource
}

/** For a timer that is about to fire: it starts over instead. The promises of `node:timers/promises` rest on these too. */
function postpone(timer: Timer): void {
  const callback = Reflect.get(timer, '_onTimeout')
  timer._onTimeout = () => {
    timer._onTimeout = callback
    timer.refresh()
  }
}
