// The part of the panel that shows a chart: the job's, or that of any actor of its host.
import type { StateValue } from 'xstate'
import type { ChartJson } from '../../../control/chart-json.js'
import type { ActorView, Step } from '../../../control/wire.js'
import { address, go } from '../address.js'
import { poll } from '../ask.js'
import { find, fromTemplate, setText } from '../dom.js'
import { offerEnlarging } from '../enlarge.js'
import { count, duration, timeOf } from '../format.js'
import { markOf } from '../marks.js'
import { abridge } from './abridge.js'
import { actorsOf, chartOf, hearActors, jobChart, lineageOf, type Subject } from './actors.js'
import { draw, type Drawing } from './drawing.js'

const section = find<HTMLDetailsElement>('#charts')
const picture = find('#chart')
const others = find<HTMLSelectElement>('#other-actors')
const drawings = new Map<string, Promise<Drawing>>()
const pauseMs = 400

let subject: Subject | undefined
/** What each part last showed, so that it is left alone until that changes. */
const shown = { tabs: '', others: '', chart: '', state: '' }
/** On a small screen the output needs the room. */
let isWanted = (localStorage.getItem('charts') ?? String(innerHeight >= 700 && innerWidth >= 860)) === 'true'

find('summary', section).addEventListener('click', (event) => {
  event.preventDefault()
  localStorage.setItem('charts', String((isWanted = !isWanted)))
  showCharts(subject)
})
others.addEventListener('input', () => go({ actor: others.value }))
offerEnlarging(section)
// Enlarged, the job's chart has all its substates.
new MutationObserver(() => showCharts(subject)).observe(section, { attributeFilter: ['class'] })
new ResizeObserver(revealState).observe(picture)
poll(async (signal) => {
  if (section.open && subject?.host.presence === 'live' && !document.hidden) {
    await hearActors(subject, signal)
    showCharts(subject)
  }
  return pauseMs
})

export async function hearLastOfCharts(): Promise<void> {
  if (subject) await hearActors(subject).catch(() => {})
}

export function showCharts(next: Subject | undefined): void {
  subject = next
  section.hidden = !next
  section.open = next !== undefined && (isWanted || next.kind !== 'job')
  if (!next || !section.open) return
  const { actors, owner } = actorsOf(next)
  const lineage = lineageOf(next)
  const byDefault = { job: undefined, owner, host: lineage[0]?.key }[next.kind]
  const actor = actors.find(({ key }) => key === (Number(address.actor) || byDefault))
  const job = next.kind === 'job' && !actor ? next.job : undefined
  showTabs(next, lineage, actor)
  showOthers(next, lineage.includes(actor!) ? undefined : actor)

  const steps = job?.view.steps ?? actor?.steps ?? []
  const isLive = next.host.presence === 'live'
  const isHeard = isLive || actor?.status !== 'active'
  const tones = { active: 'running', done: 'completed', stopped: 'killed', error: 'failed' }
  picture.dataset.status = job ? markOf(job) : actor && isHeard ? tones[actor.status] : 'unknown'
  const isLarge = section.classList.contains('large')
  const state = JSON.stringify([
    next.host.state.path,
    isLive,
    isLarge,
    job?.name,
    job?.view.status,
    actor?.key,
    steps,
  ])
  if (shown.chart === state) return
  shown.chart = state
  find('#steps').replaceChildren(...steps.map((step) => stepItem(step, job?.view.startedAt)))
  find('#steps').scrollTop = find('#steps').scrollHeight
  if (!job && !actor) return picture.replaceChildren(isLive ? '' : 'The host’s charts cannot be fetched.')
  // A job that ended under an earlier host has no steps.
  const path = job && steps.length === 0 ? [{ event: '', state: job.view.status, at: 0 }] : steps
  const chart = actor
    ? chartOf(next, actor)
    : jobChart.then((whole) => (isLarge ? whole : abridge(whole, path)))
  void chart.then(drawingOf).then(
    (drawing) => shown.chart === state && hang(drawing, path),
    () => shown.chart === state && picture.replaceChildren('This chart could not be drawn.'),
  )
}

function drawingOf(chart: ChartJson): Promise<Drawing> {
  const key = JSON.stringify(chart)
  if (!drawings.has(key)) drawings.set(key, draw(chart))
  return drawings.get(key)!
}

function hang({ svg, light }: Drawing, steps: Step[]): void {
  light(steps)
  // The person may have scrolled away, and is left there until the state changes.
  const state = JSON.stringify(steps.at(-1)?.state ?? '')
  if (picture.firstChild === svg && shown.state === state) return
  shown.state = state
  if (picture.firstChild !== svg) picture.replaceChildren(svg)
  revealState()
}

/** Scrolls the chart alone, where `scrollIntoView` would move the panel and the page too. */
function revealState(): void {
  // Of parallel states, the one that was entered last matters most.
  const box = picture.querySelector('.leaf.entered')?.getBoundingClientRect()
  if (!box) return
  const { left, top, right, bottom } = picture.getBoundingClientRect()
  const toCentre = (start: number, end: number, from: number, to: number) =>
    start >= from && end <= to ? 0 : (start + end - from - to) / 2
  picture.scrollBy(toCentre(box.left, box.right, left, right), toCentre(box.top, box.bottom, top, bottom))
}

function showTabs({ kind }: Subject, lineage: ActorView[], chosen: ActorView | undefined): void {
  const tabs = lineage.map(({ key, role, name }) => [String(key), role ?? name] as const)
  if (kind === 'job') tabs.push(['', 'job'])
  const state = JSON.stringify(tabs)
  if (shown.tabs !== state) {
    shown.tabs = state
    const buttons = tabs.map(([actor, name]) => {
      const button = Object.assign(document.createElement('button'), { textContent: name, value: actor })
      button.addEventListener('click', () => go({ actor }))
      return button
    })
    find('#actors').replaceChildren(...buttons)
  }
  for (const button of find('#actors').querySelectorAll('button')) {
    button.ariaPressed = String(button.value === String(chosen?.key ?? ''))
  }
}

function showOthers(of: Subject, chosen: ActorView | undefined): void {
  const { actors, more } = actorsOf(of)
  const state = `${actors.map(({ key }) => key).join()} ${more} ${chosen?.key} ${of.host.state.path}`
  // An open menu would close if its options changed.
  if (shown.others === state || (document.activeElement === others && others.length > 1)) return
  shown.others = state
  const below = (parent: number | undefined, indent: string): HTMLOptionElement[] =>
    actors
      .filter((actor) => actor.parent === parent)
      .flatMap(({ key, name }) => [new Option(indent + name, String(key)), ...below(key, `${indent}\u2003`)])
  const rest = more > 0 ? [Object.assign(new Option(`and ${count(more)} more`), { disabled: true })] : []
  others.replaceChildren(new Option('All actors', ''), ...below(undefined, ''), ...rest)
  others.value = String(chosen?.key ?? '')
}

function stepItem({ event, state, at }: Step, startedAt: number | undefined): HTMLElement {
  const item = fromTemplate('#step-template')
  const isFromStart = startedAt !== undefined && event !== 'xstate.init'
  setText(find('time', item), isFromStart ? `+${duration(at - startedAt)}` : timeOf(at))
  setText(find('code', item), event)
  setText(find('span', item), nameOf(state))
  return item
}

function nameOf(value: StateValue | undefined = {}): string {
  if (typeof value === 'string') return value
  const parts = Object.entries(value).map(([key, part]) => [key, nameOf(part)].filter(Boolean).join('.'))
  return parts.length > 1 ? `(${parts.join(', ')})` : (parts[0] ?? '')
}
