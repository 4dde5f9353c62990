import { setTimeout as pause } from 'node:timers/promises'
import { within } from '../flow/within.js'

const sliceMs = 25
const pollMs = 5

/** Whether `event` comes in time. Time is counted in slices, so a stall of this process costs the work only one. */
export async function comesWithin(limitMs: number, event: Promise<void>): Promise<boolean> {
  let came = false
  const coming = event.then(() => void (came = true))
  for (let leftMs = limitMs; leftMs > 0; leftMs -= sliceMs) {
    await within(Math.min(leftMs, sliceMs), coming)
    if (came) return true
  }
  return false
}

/** The same, for a condition. */
export async function holdsWithin(limitMs: number, condition: () => boolean): Promise<boolean> {
  for (let leftMs = limitMs; !condition(); leftMs -= pollMs) {
    if (leftMs <= 0) return false
    await pause(pollMs)
  }
  return true
}

/** Not a turn of the event loop: on a busy machine the work could end within one. */
export function afterPromises(): Promise<void> {
  return new Promise((resolve) => process.nextTick(resolve))
}
