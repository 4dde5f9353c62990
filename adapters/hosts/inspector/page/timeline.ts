import { find, setText } from './dom.js'
import { rangeStart } from './filter.js'
import { duration, timeOf } from './format.js'
import { now, type Job } from './hosts.js'
import { endOf } from './marks.js'

let [from, to] = [0, 1]

/** Fits the range to the jobs. It stands still once they have all ended, unless the person chose the last minutes. */
export function showRange(jobs: Job[]): void {
  find('.axis').hidden = jobs.length === 0
  if (jobs.length === 0) return
  const [chosen, present] = [rangeStart(), now()]
  from = chosen ?? jobs.reduce((first, { view }) => Math.min(first, view.startedAt), Infinity)
  to = chosen === undefined ? jobs.reduce((last, job) => Math.max(last, endOf(job)), from + 1) : present
  setText(find('#axis-from'), timeOf(from))
  setText(find('#axis-to'), to >= present ? 'now' : `+${duration(to - from)}`)
}

/** The part of the bar after a stop has a colour of its own. */
export function placeBar({ style }: HTMLElement, job: Job): void {
  const [start, end] = [Math.max(from, job.view.startedAt), Math.min(to, endOf(job))]
  const stop = job.view.steps.find(({ state }) => typeof state === 'object' && 'stopping' in state)?.at
  const share = (part: number, whole: number) => Math.max(0, part / Math.max(1, whole)).toFixed(3)
  style.setProperty('--start', share(start - from, to - from))
  style.setProperty('--length', share(end - start, to - from))
  style.setProperty('--ran', stop === undefined ? '1' : share(stop - start, end - start))
}
