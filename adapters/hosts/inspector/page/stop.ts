import { ask, Refusal } from './ask.js'
import { find, setText, showText } from './dom.js'
import { pathTo, type Job } from './hosts.js'
import { hasEnded } from './marks.js'

const button = find<HTMLButtonElement>('#stop')
const overdueMs = 1500

let target: Job | undefined
/** What came of the last press for each job. It holds until the job takes another step. */
const reports = new WeakMap<Job, { stepCount: number; text: string }>()

button.addEventListener('click', () => void (target && stop(target)))

/** The button acts only on a job whose row is in the list. */
export function showStop(job: Job | undefined, isInView: boolean): void {
  const isLive = job !== undefined && !hasEnded(job)
  // A paused host takes the request when it goes on.
  target = isLive && isInView && job.host.presence !== 'gone' && !job.view.detached ? job : undefined
  // A button that goes away would drop the keyboard's place.
  if (!target && document.activeElement === button) find('#jobs').focus()
  button.hidden = !isLive
  button.disabled = !target
  setText(button, job?.view.status === 'stopping' ? 'Stop again' : 'Stop')
  const report = isLive ? reports.get(job) : undefined
  showText(find('#stop-report'), report && report.stepCount === job!.view.steps.length ? report.text : '')
}

async function stop(job: Job): Promise<void> {
  const { id, steps } = job.view
  const say = (text: string) => void reports.set(job, { stepCount: steps.length, text })
  const unknown = `The host has not answered, so it is not known yet whether ${id} will stop.`
  const timer = setTimeout(say, overdueMs, unknown)
  say('')
  try {
    await ask(pathTo(job, 'stop'), { body: '' })
    say('')
  } catch (error) {
    const lost = `The host was lost before it answered, so the request to stop ${id} may not have reached it.`
    say(error instanceof Refusal ? `Could not stop ${id}. ${error.message}` : lost)
  } finally {
    clearTimeout(timer)
  }
}
