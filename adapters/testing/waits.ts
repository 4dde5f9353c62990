import { within } from '../flow/within.js'

const sliceMs = 25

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
