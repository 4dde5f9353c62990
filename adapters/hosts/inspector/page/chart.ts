import type { JobView } from '../../control/wire.js'
import { find } from './dom.js'

/** Lights the job's state and the path that led there, on the drawing that build/chart-svg.ts made. */
export function lightChart({ steps, status }: JobView): void {
  const chart = find<SVGElement>('#chart svg')
  const visited = steps.map(({ state }) => state)
  const taken = steps.map(({ event }, index) => (index === 0 ? event : `${visited[index - 1]} ${event}`))
  chart.dataset.status = status
  chart.ariaLabel = `Statechart: ${[...new Set(visited)].join(', then ')}`
  for (const part of chart.querySelectorAll('g')) {
    const { status: state, step } = part.dataset
    part.classList.toggle('taken', taken.includes(step!) || visited.some((name) => name === state))
    part.classList.toggle('current', state === status)
  }
}
