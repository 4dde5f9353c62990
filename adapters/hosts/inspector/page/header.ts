import type { JobView } from '../../control/wire.js'
import { find, setText } from './dom.js'
import { count, isLive } from './format.js'

export function showCounts(jobs: JobView[]): void {
  for (const element of find('#counts').querySelectorAll<HTMLElement>('[data-status]')) {
    const { status } = element.dataset
    const { length } = jobs.filter((job) => job.status === status)
    element.hidden = length === 0
    setText(element, `${count(length)} ${status}`)
  }
  const live = jobs.filter(isLive).length
  document.title = live > 0 ? `(${count(live)}) xstate-jobs` : 'xstate-jobs'
}

export function showConnection(connected: boolean): void {
  const connection = connected ? 'Live' : 'Disconnected'
  if (document.body.dataset.connection === connection) return
  document.body.dataset.connection = connection
  setText(find('#connection'), connection)
  find('#disconnected').hidden = connected
  if (connected) return
  document.title = 'Disconnected · xstate-jobs'
  find<HTMLButtonElement>('#open-viewer').disabled = true
}
