import type { JobView, Step } from '../../control/wire.js'
import { lightChart } from './chart.js'
import { find, fromTemplate, setText } from './dom.js'
import { duration, durationOf, isLive, timeOfDay } from './format.js'
import { ask } from './host.js'
import { showOutput } from './output.js'

const panel = find('#job')
const stop = find<HTMLButtonElement>('#stop')
let shown: JobView | undefined

stop.addEventListener('click', () => {
  const { key, id } = shown!
  setText(find('#stop-error'), '')
  ask(`stop?job=${key}`, 'POST').catch(({ message }: Error) =>
    setText(find('#stop-error'), `Could not stop ${id}. ${message}`),
  )
})

export function showJob(job: JobView | undefined, now: number, connected: boolean): void {
  panel.toggleAttribute('hidden', !job)
  if (!job) return
  setText(find('#job-duration'), durationOf(job, now))
  const stoppable = connected && isLive(job)
  // A button that goes away would drop the keyboard's place.
  if (!stoppable && document.activeElement === stop) find('#jobs').focus()
  stop.toggleAttribute('disabled', !stoppable)
  if (job === shown) return

  if (job.key !== shown?.key || !isLive(job)) setText(find('#stop-error'), '')
  shown = job
  stop.hidden = !isLive(job)
  setText(stop, job.status === 'stopping' ? 'Stop again' : 'Stop')
  find('#job-status').dataset.status = job.status
  for (const field of ['id', 'status', 'label', 'detail'] as const) {
    setText(find(`#job-${field}`), job[field] ?? '')
  }
  lightChart(job)
  find('#steps').replaceChildren(...job.steps.map((step) => stepItem(step, job.startedAt)))
  showOutput(job)
}

function stepItem({ event, state, at }: Step, startedAt: number): HTMLElement {
  const item = fromTemplate('#step-template')
  setText(find('time', item), event === 'xstate.init' ? timeOfDay(at) : `+${duration(at - startedAt)}`)
  setText(find('code', item), event)
  setText(find('.status', item), state)
  item.dataset.status = state
  return item
}
