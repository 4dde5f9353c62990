// The tree on the screen. Only the rows near the view are in the document, however many there are.
import { address } from './address.js'
import { find, fromTemplate, setText } from './dom.js'
import { fitLabel } from './labels.js'
import { fillRow } from './rows.js'
import type { Node } from './tree.js'

const list = find('#jobs')
const sheet = find('#rows')
const board = find('#board')
const elements = new Map<string, HTMLElement>()
const spareRows = 6
/** Below this width, a job takes two lines. */
const widePx = 700

let rows: Node[] = []
/** Where each row begins, and where the last ends. */
let tops = [0]
let lastNumber = 0
/** The choice and the filters for which the chosen row was last brought into view. */
let revealedFor = ''

list.addEventListener('scroll', drawRows)
new ResizeObserver(() => showRows(rows)).observe(board)

export function revealChosen(): void {
  revealedFor = ''
  showRows(rows)
}

/** A list that is scrolled stays on the rows that it shows, whatever comes and goes above them. */
export function showRows(next: Node[]): void {
  const { scrollTop, clientHeight } = list
  const first = indexAt(scrollTop)
  const anchor = scrollTop > 0 && rows[first] && { name: rows[first].name, offset: scrollTop - tops[first]! }
  const isNarrow = board.classList.toggle('narrow', board.clientWidth < widePx)
  rows = next
  tops = [0]
  for (const { kind } of rows) tops.push(tops.at(-1)! + (kind === 'job' && isNarrow ? 46 : 30))
  sheet.style.height = `${tops.at(-1)}px`
  const longestId = rows.reduce((most, { job }) => Math.max(most, job?.view.id.length ?? 0), 6)
  board.style.setProperty('--id-length', String(longestId))

  const moved = anchor ? rows.findIndex(({ name }) => name === anchor.name) : -1
  let top = anchor && moved >= 0 ? tops[moved]! + anchor.offset : scrollTop
  const occasion = JSON.stringify({ ...address, actor: '' })
  const chosen = occasion === revealedFor ? -1 : rows.findIndex(({ name }) => name === address.chosen)
  if (occasion !== revealedFor) revealedFor = ''
  if (chosen >= 0 && clientHeight > 0) {
    revealedFor = occasion
    top = Math.min(tops[chosen]!, Math.max(top, tops[chosen + 1]! - list.clientHeight))
  }
  if (top !== scrollTop) list.scrollTop = top
  drawRows()
}

function drawRows(): void {
  const first = Math.max(0, indexAt(list.scrollTop) - spareRows)
  const shown = rows.slice(first, indexAt(list.scrollTop + list.clientHeight) + spareRows)
  const names = new Set(shown.map(({ name }) => name))
  for (const [name, element] of elements) if (!names.has(name) && elements.delete(name)) element.remove()
  sheet.style.paddingTop = `${tops[first]}px`
  list.removeAttribute('aria-activedescendant')
  for (const [index, node] of shown.entries()) {
    const element = elements.get(node.name) ?? addRow(node)
    if (sheet.children[index] !== element) sheet.insertBefore(element, sheet.children[index] ?? null)
    element.ariaSelected = String(node.name === address.chosen)
    if (node.name === address.chosen) list.setAttribute('aria-activedescendant', element.id)
    fillRow(element, node)
  }
  fitLabels(shown.filter(({ kind }) => kind === 'job'))
}

function addRow({ name, kind }: Node): HTMLElement {
  const element = fromTemplate(`#${kind}-template`)
  element.id = `row-${++lastNumber}`
  element.dataset.name = name
  elements.set(name, element)
  return element
}

function fitLabels(nodes: Node[]): void {
  const cells = nodes.map(({ name }) => find('.label', elements.get(name)))
  const labels = nodes.map(({ job }) => job!.view.label.replace(/\s+/g, ' '))
  const characterPx = find('#ruler').getBoundingClientRect().width / 10
  const rooms = cells.map((cell) => Math.floor(cell.clientWidth / characterPx))
  for (const [index, cell] of cells.entries()) setText(cell, fitLabel(labels[index]!, labels, rooms[index]!))
}

function indexAt(px: number): number {
  const after = tops.findIndex((top) => top > px)
  return Math.max(0, (after === -1 ? rows.length : after) - 1)
}
