import { address, amend, onAddress } from './address.js'
import { hearLastOfCharts } from './chart/charts.js'
import { watchChoosing } from './choosing.js'
import { find } from './dom.js'
import { currentFilter, showFilters } from './filter.js'
import { folded } from './folds.js'
import { keepFooterFiles } from './footer.js'
import { showHeader } from './header.js'
import { followHosts, server } from './hosts.js'
import { showRows } from './list.js'
import { hearLastOfScreens } from './log/job-screen.js'
import { hearLastOfLogs } from './log/logs.js'
import { keepChoice, showPanel } from './panel.js'
import { showRange } from './timeline.js'
import { descendants, growTree, rowsOf, type Node } from './tree.js'
import { offerViewer } from './viewer.js'

const tickMs = 500
let isDue = false
let listed = { nodes: [] as Node[], rows: [] as Node[] }

keepFooterFiles()
onAddress(draw)
watchChoosing(() => listed, draw)
followHosts({
  changed: drawSoon,
  ending: (host) => Promise.all([hearLastOfLogs(host), hearLastOfScreens(host), hearLastOfCharts()]),
})
setInterval(drawSoon, tickMs)

/** A hidden tab gets no frames, and its title still counts the jobs. */
function drawSoon(): void {
  if (document.hidden) return draw()
  if (!isDue) requestAnimationFrame(() => ((isDue = false), draw()))
  isDue = true
}

function draw(): void {
  keepChoice()
  const filter = currentFilter()
  const tree = growTree(address.chosen, filter)
  const [nodes, rows] = [descendants(tree), rowsOf(tree, folded(), filter !== undefined)]
  const [jobs, shown] = [jobsIn(nodes), jobsIn(rows)]
  // Only the first choice is the page's. A new job never takes it, so Stop stops what the person meant.
  const first = address.chosen === '' && rows.find(({ isMatch }) => isMatch)
  if (first) {
    amend({ chosen: first.name })
    keepChoice()
  }
  const chosen = nodes.find(({ name }) => name === address.chosen)

  find('#empty').hidden = jobs.length > 0 || server.presence === 'connecting'
  find('#no-match').hidden = jobs.length === 0 || rows.length > 0
  showHeader(jobs)
  showFilters()
  showPanel(chosen, rows.includes(chosen!))
  showRange(shown)
  showRows(rows)
  listed = { nodes, rows }
  offerViewer()
}

const jobsIn = (nodes: Node[]) => nodes.filter(({ kind }) => kind === 'job').map(({ job }) => job!)
