import type { JobView } from '../../control/wire.js'
import { find } from './dom.js'

const list = find('#jobs')
const moves: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
}

// Kept in the address, so that it outlives a reload.
let chosenKey = Number(location.hash.slice(1))
let marked: HTMLElement | undefined

/** Tells the listener when the person chooses a job, by pointer or by keyboard. */
export function onChoice(listener: () => void): void {
  const choose = (row: HTMLElement | null | undefined): void => {
    if (!row) return
    chosenKey = Number(row.dataset.key)
    history.replaceState(null, '', `#${chosenKey}`)
    listener()
    list.focus({ preventScroll: true })
    row.scrollIntoView({ block: 'nearest' })
  }
  list.addEventListener('click', ({ target }) => choose((target as Element).closest<HTMLElement>('.row')))
  document.addEventListener('keydown', (event) => {
    const { target, key } = event
    const fromFilter = target === find('#filter') && (key === 'ArrowDown' || key === 'Enter')
    const move = target === list || target === document.body ? moves[key] : undefined
    if ((!move && !fromFilter) || event.altKey || event.isComposing) return
    event.preventDefault()
    const rows = [...list.querySelectorAll<HTMLElement>('.row:not([hidden])')]
    const index = move ? rows.indexOf(marked!) + move : 0
    choose(rows[Math.max(0, Math.min(index, rows.length - 1))])
  })
}

/** The chosen job, or else the top one. A new job never takes the choice, so Stop stops what the person meant. */
export function keepChoice(jobs: Map<number, JobView>): JobView | undefined {
  if (!jobs.has(chosenKey)) chosenKey = Number(list.querySelector<HTMLElement>('.row')?.dataset.key)
  const job = jobs.get(chosenKey)
  const row = job && find(`#row-${job.key}`)
  if (row && row !== marked) {
    if (marked) marked.ariaSelected = 'false'
    row.ariaSelected = 'true'
    list.setAttribute('aria-activedescendant', row.id)
    marked = row
  }
  return job
}
