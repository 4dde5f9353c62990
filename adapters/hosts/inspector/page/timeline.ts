// Each bar holds its own times and the list holds the range, as custom properties that the style sheet turns into
// positions. So the passing of time is two writes, however many jobs there are.
import type { JobView } from '../../control/wire.js'
import { find, setText } from './dom.js'
import { duration, timeOfDay } from './format.js'

// Styles count in single precision, which cannot hold a whole timestamp.
let origin: number | undefined
let drawn = { from: 0, to: 0 }

export function placeBar(bar: HTMLElement, { startedAt, finishedAt, steps }: JobView): void {
  setTime(bar, '--start', startedAt)
  setTime(bar, '--stop', steps.find(({ state }) => state === 'stopping')?.at)
  setTime(bar, '--end', finishedAt)
}

/** Fits the range to the jobs. It stands still once they have all ended, unless the person chose the last minutes. */
export function showRange(jobs: JobView[], now: number): void {
  find('.axis').hidden = jobs.length === 0
  if (jobs.length === 0) return
  const lastMs = Number(find<HTMLSelectElement>('#range').value)
  const fits = lastMs === Infinity
  const from = fits ? Math.min(...jobs.map(({ startedAt }) => startedAt)) : now - lastMs
  const to = fits ? Math.max(from + 1, ...jobs.map(({ finishedAt }) => finishedAt ?? now)) : now
  setText(find('#axis-from'), timeOfDay(from))
  setText(find('#axis-to'), to === now ? 'now' : `+${duration(to - from)}`)

  // A new range restyles every row, so it waits until a bar would move by about a pixel.
  if (Math.abs(from - drawn.from) + Math.abs(to - drawn.to) < (to - from) / 200) return
  drawn = { from, to }
  setTime(find('#jobs'), '--from', from)
  setTime(find('#jobs'), '--to', to)
}

function setTime(element: HTMLElement, property: string, at: number | undefined): void {
  if (at !== undefined) element.style.setProperty(property, String(at - (origin ??= at)))
}
