// What one row of the tree says.
import { find, setText, showText } from './dom.js'
import { folded } from './folds.js'
import { count } from './format.js'
import type { Host } from './hosts.js'
import { detailOf, durationOf, markOf, mayBeLive, wentWrong, wordsFor } from './marks.js'
import { placeBar } from './timeline.js'
import { descendants, folderName, isEmbedded, type Node } from './tree.js'

export function fillRow(row: HTMLElement, node: Node): void {
  const isFolded = folded().has(node.name)
  row.ariaLevel = String(node.depth + 1)
  row.ariaExpanded = node.children.length > 0 ? String(!isFolded) : null
  row.classList.toggle('context', node.kind === 'job' && !node.isMatch)
  row.style.setProperty('--depth', String(node.depth))
  ;({ host: fillHost, owner: fillOwner, job: fillJob })[node.kind](row, node)

  // What has gone wrong must not be folded out of sight.
  const inside = isFolded ? descendants(node.children).filter(({ kind }) => kind === 'job') : []
  const matches = inside.filter(({ isMatch }) => isMatch)
  const faults = matches.filter(({ job }) => wentWrong(job!)).length
  const words = matches.length < inside.length ? 'matching inside' : 'inside'
  showText(find('.inside', row), matches.length > 0 ? `${count(matches.length)} ${words}` : '')
  showText(find('.faults', row), faults > 0 ? `${count(faults)} went wrong` : '')
}

export function aboutHost({ state: { pid }, presence, hasEnded: isOver }: Host): string {
  if (pid === undefined) return 'stored, with no host'
  if (presence === 'live' && !isOver) return `pid ${pid}`
  return `pid ${pid} · ${isOver ? 'ended' : presence === 'silent' ? 'not answering' : 'gone'}`
}

function fillHost(row: HTMLElement, { host }: Node): void {
  row.dataset.presence = host.presence
  row.title = host.state.project
  setText(find('strong', row), folderName(host.state.project))
  setText(find('.about', row), aboutHost(host))
}

function fillOwner(row: HTMLElement, { job, heading, children }: Node): void {
  const { id, slotLimit = 0 } = job!.view.owner
  const used = children.filter((child) => mayBeLive(child.job!) && !child.job!.view.foreground).length
  const name = find('strong', row)
  setText(name, (name.title = heading))
  name.classList.toggle('unowned', id === undefined)
  const { state, presence } = job!.host
  const hasSlots = slotLimit > 0 && !isEmbedded(job!) && state.pid !== undefined && presence !== 'gone'
  showText(find('.slots', row), hasSlots ? `${count(used)} of ${count(slotLimit)} slots` : '')
  const gauge = find('.gauge', row)
  gauge.hidden = !hasSlots
  gauge.style.setProperty('--used', String(used / slotLimit))
  gauge.classList.toggle('full', used >= slotLimit)
}

function fillJob(row: HTMLElement, { job }: Node): void {
  const { id, label } = job!.view
  row.dataset.status = markOf(job!)
  setText(find('.id', row), id)
  setText(find('.words', row), wordsFor(job!))
  find('.label', row).title = label
  const detail = find('.detail', row)
  setText(detail, (detail.title = detailOf(job!)))
  setText(find('.duration', row), durationOf(job!))
  placeBar(find('.bar', row), job!)
}
