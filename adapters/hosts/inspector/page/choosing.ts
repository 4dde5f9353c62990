// Choosing and folding the rows of the list, by pointer and by key.
import { address, go } from './address.js'
import { find } from './dom.js'
import { clearFilters } from './filter.js'
import { folded } from './folds.js'
import { revealChosen } from './list.js'
import type { Node } from './tree.js'

interface Listed {
  /** The whole tree, in order. */
  nodes: Node[]
  /** Those that are neither filtered out nor folded away. */
  rows: Node[]
}

const list = find('#jobs')
const moves: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
}

const isChosen = ({ name }: Node) => name === address.chosen

export function watchChoosing(listed: () => Listed, redraw: () => void): void {
  const fold = ({ name }: Node, shut = !folded().has(name)) => {
    folded()[shut ? 'add' : 'delete'](name)
    redraw()
  }
  list.addEventListener('click', ({ target }) => {
    const name = (target as Element).closest<HTMLElement>('[role=treeitem]')?.dataset.name
    const node = listed().rows.find((row) => row.name === name)
    if (node && (target as Element).matches('[aria-expanded] .fold')) fold(node)
    else if (node) go({ chosen: node.name, actor: '' })
  })
  document.addEventListener('keydown', (event) => {
    const { target, key } = event
    if (event.altKey || event.metaKey || event.isComposing) return
    const { rows } = listed()
    const node = rows.find(isChosen)
    let next: Node | undefined
    if (target === find('#filter') && (key === 'ArrowDown' || key === 'Enter')) {
      next = rows.find(({ isMatch }) => isMatch)
      // From the list, Tab and Enter would stop a job that was not asked for.
      if (!next) return
    } else if (target !== list && target !== document.body) return
    else if (moves[key]) next = rowAfterMove(listed(), moves[key])
    else if (key === 'ArrowRight' && node) fold(node, false)
    else if (key !== 'ArrowLeft' || !node) return
    else if (node.children.length > 0 && !folded().has(node.name)) fold(node, true)
    else next = node.parent
    event.preventDefault()
    if (next && next !== node) go({ chosen: next.name, actor: '' }, true)
    else revealChosen()
    list.focus({ preventScroll: true })
  })
  find('#out-of-view button').addEventListener('click', () => {
    const chosen = listed().nodes.find(isChosen)
    if (!chosen?.isMatch) clearFilters()
    for (let above = chosen?.parent; above; above = above.parent) folded().delete(above.name)
    redraw()
    revealChosen()
    list.focus()
  })
}

/** If the chosen row has left the list, a move begins at the place that it would have. */
function rowAfterMove({ nodes, rows }: Listed, by: number): Node | undefined {
  const above = new Set(nodes.slice(0, Math.max(0, nodes.findIndex(isChosen))))
  const place = rows.filter((row) => above.has(row)).length
  const from = by > 0 && !rows.some(isChosen) ? place - 1 : place
  return rows[Math.max(0, Math.min(from + by, rows.length - 1))]
}
