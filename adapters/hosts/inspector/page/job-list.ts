import type { JobView, OwnerView } from '../../control/wire.js'
import { find, fromTemplate, setText } from './dom.js'
import { count, durationOf, isLive } from './format.js'
import { placeBar } from './timeline.js'

interface Group {
  element: HTMLElement
  owner: OwnerView
  rows: Map<number, { element: HTMLElement; time: HTMLElement; job: JobView }>
}

const groups = new Map<number, Group>()

/** Adds the job's row at the top of its owner's, or brings the one it has up to date. Other rows are not touched. */
export function putRow(job: JobView, now: number): void {
  const group = groups.get(job.owner.key) ?? addGroup(job.owner)
  const element = group.rows.get(job.key)?.element ?? addRow(group, job)
  const time = find('.duration', element)
  group.rows.set(job.key, { element, time, job })
  element.dataset.status = job.status
  for (const field of ['status', 'id', 'label', 'detail'] as const) {
    const cell = find(`.${field}`, element)
    cell.title = job[field] ?? ''
    setText(cell, cell.title)
  }
  // A command that exits non-zero has still completed, and a green tick alone would hide that.
  find('.detail', element).classList.toggle('non-zero', /\bexit code: [1-9]/.test(job.detail ?? ''))
  setText(time, durationOf(job, now))
  placeBar(find('.bar', element), job)
}

export function dropRow({ key, owner }: JobView): void {
  const { element, rows } = groups.get(owner.key)!
  rows.get(key)!.element.remove()
  rows.delete(key)
  if (rows.size > 0) return
  element.remove()
  groups.delete(owner.key)
}

/** Hides every other row. An owner's slots count its hidden jobs too. */
export function showRows(jobs: JobView[]): void {
  const shown = new Set(jobs)
  for (const group of groups.values()) {
    const rows = [...group.rows.values()]
    for (const { element, job } of rows) element.toggleAttribute('hidden', !shown.has(job))
    group.element.toggleAttribute('hidden', !rows.some(({ job }) => shown.has(job)))
    showSlots(group, rows.filter(({ job }) => isLive(job)).length)
  }
}

export function tickRows(now: number): void {
  for (const { rows } of groups.values()) {
    for (const { time, job } of rows.values()) if (isLive(job)) setText(time, durationOf(job, now))
  }
}

function addGroup(owner: OwnerView): Group {
  const element = fromTemplate('#owner-template')
  const name = find('strong', element)
  element.ariaLabel = name.title = name.textContent = owner.id ?? 'Unowned'
  name.classList.toggle('unowned', owner.id === undefined)
  find('#jobs').append(element)
  const group = { element, owner, rows: new Map() }
  groups.set(owner.key, group)
  return group
}

function addRow(group: Group, { key }: JobView): HTMLElement {
  const row = fromTemplate('#row-template')
  row.id = `row-${key}`
  row.dataset.key = String(key)
  find('.owner', group.element).after(row)
  return row
}

function showSlots({ element, owner }: Group, used: number): void {
  // JSON has no Infinity, so an owner without a limit arrives with none.
  const limit = owner.slotLimit || Infinity
  const text = limit === Infinity ? `${count(used)} live` : `${count(used)} of ${count(limit)} slots`
  setText(find('.slots', element), text)
  const gauge = find('.gauge', element)
  gauge.style.setProperty('--used', String(used / limit))
  gauge.classList.toggle('full', used >= limit)
}
