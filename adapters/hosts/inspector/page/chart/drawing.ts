import type { ChartJson } from '../../../control/chart-json.js'
import type { Step } from '../../../control/wire.js'
import { layOut, lineHeight, type Arrow, type StateBox } from './layout.js'
import { pathThrough } from './path.js'

export interface Drawing {
  svg: SVGSVGElement
  /** Lights the state of the last step, and the path that led there. */
  light(this: void, steps: Step[]): void
}

export async function draw(chart: ChartJson): Promise<Drawing> {
  const { width = 0, height = 0, children = [], edges = [] } = await layOut(chart)
  const boxes = flatten(children).map((box) => ({ box, element: drawBox(box) }))
  const arrows = edges.map((arrow) => ({ arrow, element: drawArrow(arrow) }))
  const parts = [...boxes, ...arrows].map(({ element }) => element)
  const svg = shape('svg', { viewBox: `0 0 ${width} ${height}`, role: 'img' }, ...parts)
  svg.style.setProperty('--width', `${width}px`)
  svg.style.setProperty('--ratio', String(width / height))

  const light = (steps: Step[]): void => {
    const { current, entered, visited, taken } = pathThrough(chart, steps)
    svg.ariaLabel = `Statechart of ${chart.id}`
    for (const { box, element } of boxes) {
      element.classList.toggle('taken', visited.has(box.id))
      element.classList.toggle('current', current.includes(box.id))
      element.classList.toggle('entered', entered.includes(box.id))
    }
    for (const { arrow, element } of arrows) element.classList.toggle('taken', taken.has(arrow.id))
  }
  return { svg, light }
}

function flatten(boxes: StateBox[]): StateBox[] {
  return boxes.flatMap((box) => [box, ...flatten(box.children ?? [])])
}

function drawBox({ x = 0, y = 0, width = 0, height = 0, state, name = '', children }: StateBox): SVGElement {
  if (!state) return shape('circle', { cx: x + width / 2, cy: y + height / 2, r: width / 2 })
  const frame = (inset: number) =>
    shape('rect', {
      x: x + inset,
      y: y + inset,
      width: width - 2 * inset,
      height: height - 2 * inset,
      rx: 7 - inset,
    })
  const place = children ? { x: x + 10, y: y + 14 } : { x: x + width / 2, y: y + height / 2 }
  const kept = Object.entries(state.on ?? {}).filter(([, list]) => list.some(({ target }) => !target))
  const stays = kept.length > 0 ? `Stays on ${kept.map(([event]) => event).join(', ')}` : ''
  return shape(
    'g',
    { 'data-state': name, class: [children ? 'group' : 'leaf', state.type ?? ''].join(' ') },
    shape('title', {}, [state.description, stays].filter(Boolean).join('\n')),
    ...(state.type === 'final' ? [frame(0), frame(3)] : [frame(0)]),
    shape('text', place, name),
  )
}

function drawArrow({ id, sections = [], labels = [], descriptions }: Arrow): SVGElement {
  const points = sections.flatMap(({ startPoint, bendPoints = [], endPoint }) => [
    startPoint,
    ...bendPoints,
    endPoint,
  ])
  const [before = { x: 0, y: 0 }, end = before] = points.slice(-2)
  const degrees = (Math.atan2(end.y - before.y, end.x - before.x) * 180) / Math.PI
  const lines = labels.flatMap(({ x = 0, y = 0, width = 0, text = '' }) =>
    text
      .split('\n')
      .map((line, index) => shape('text', { x: x + width / 2, y: y + (index + 0.5) * lineHeight }, line)),
  )
  return shape(
    'g',
    { 'data-arrow': id.replace('\n', ' → ') },
    shape('title', {}, [...new Set(descriptions)].join('\n')),
    shape('polyline', { points: points.map(({ x, y }) => `${x},${y}`).join(' ') }),
    shape('path', { d: 'M0 0l-6 -3v6z', transform: `translate(${end.x} ${end.y}) rotate(${degrees})` }),
    ...lines,
  )
}

function shape<Name extends keyof SVGElementTagNameMap>(
  name: Name,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
): SVGElementTagNameMap[Name] {
  const element = document.createElementNS('http://www.w3.org/2000/svg', name)
  for (const [attribute, value] of Object.entries(attributes)) element.setAttribute(attribute, String(value))
  element.append(...children)
  return element
}
