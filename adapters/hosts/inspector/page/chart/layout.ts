// Where the states and transitions of a chart go. ELK works that out in a worker, when the chart is first shown.
import elk, { type ElkExtendedEdge, type ElkNode } from 'elkjs/lib/elk-api.js'
import type { ChartJson } from '../../../control/chart-json.js'

export interface StateBox extends ElkNode {
  /** Absent for the dot from which an initial transition comes. */
  state?: ChartJson
  name?: string
  children?: StateBox[]
  edges?: Arrow[]
}

/** All the transitions from one state to another. */
export interface Arrow extends ElkExtendedEdge {
  events: string[]
  descriptions: string[]
}

export const arrowId = (source: string, target: string): string => `${source}\n${target}`

/** The id of the dot from which a state's initial transition comes. */
export const startOf = ({ id }: ChartJson): string => `${id} start`

const ruler = document.createElement('canvas').getContext('2d')!
export const lineHeight = 13

const spacing = {
  'elk.spacing.nodeNode': '14',
  'elk.spacing.edgeEdge': '8',
  'elk.spacing.edgeNode': '10',
  'elk.spacing.edgeLabel': '2',
  'elk.spacing.nodeSelfLoop': '10',
  'elk.layered.spacing.nodeNodeBetweenLayers': '10',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '8',
  'elk.layered.edgeLabels.sideSelection': 'ALWAYS_UP',
  'elk.layered.cycleBreaking.strategy': 'DEPTH_FIRST',
}

// Fetched at once, because the server may have gone by the time that a chart is wanted.
const workerSource = fetch('elk-worker.js').then((response) => response.blob())
let engine: Promise<InstanceType<typeof elk.default>> | undefined

export async function layOut(chart: ChartJson): Promise<StateBox> {
  const Engine = elk as unknown as typeof elk.default
  engine ??= workerSource.then((source) => new Engine({ workerUrl: URL.createObjectURL(source) }))
  const edges = new Map<string, Arrow>()
  const root = boxOf(chart, chart.id, edges)
  // The machine needs a box of its own only if a transition begins or ends there.
  const isBare = root.children?.length && ![...edges.keys()].some((id) => id.split('\n').includes(chart.id))
  return (await (
    await engine
  ).layout({
    id: '\n',
    layoutOptions: {
      ...spacing,
      'elk.algorithm': 'layered',
      'elk.direction': 'RIGHT',
      'elk.hierarchyHandling': 'INCLUDE_CHILDREN',
      'elk.json.shapeCoords': 'ROOT',
      'elk.json.edgeCoords': 'ROOT',
      'elk.padding': '[top=4,left=4,bottom=4,right=4]',
    },
    children: isBare ? root.children! : [root],
    edges: [...edges.values()].map(labelled),
  })) as StateBox
}

function boxOf(state: ChartJson, name: string, edges: Map<string, Arrow>): StateBox {
  const connect = (from: string, to: string, event?: string, description?: string) => {
    const id = arrowId(from, to)
    const arrow = edges.get(id) ?? { id, sources: [from], targets: [to], events: [], descriptions: [] }
    if (event !== undefined && !arrow.events.includes(event)) arrow.events.push(event)
    if (description) arrow.descriptions.push(description)
    edges.set(id, arrow)
  }
  const children = Object.entries(state.states ?? {}).map(([key, child]) => boxOf(child, key, edges))
  const initial = state.states?.[state.initial!]
  if (initial) {
    children.unshift({ id: startOf(state), width: 8, height: 8 })
    connect(children[0]!.id, initial.id)
  }
  const delayed = Object.entries(state.after ?? {}).map(([delay, list]) => [`after ${delay}`, list] as const)
  for (const [event, list] of [
    ...Object.entries(state.on ?? {}),
    ...delayed,
    ['always', state.always ?? []] as const,
  ]) {
    for (const { target = [], description } of list) {
      for (const each of target) connect(state.id, each.slice(1), event, description)
    }
  }
  const width = Math.max(72, widthOf(name, '600 12px') + 22)
  const layoutOptions = {
    ...spacing,
    'elk.padding': '[top=28,left=10,bottom=10,right=10]',
    'elk.nodeSize.constraints': 'MINIMUM_SIZE',
    'elk.nodeSize.minimum': `(${width},32)`,
  }
  return {
    id: state.id,
    state,
    name,
    width,
    height: 32,
    ...(children.length > 0 && { children, layoutOptions }),
  }
}

function labelled(arrow: Arrow): Arrow {
  const lines = arrow.events
  if (lines.length === 0) return arrow
  const width = Math.max(...lines.map((line) => widthOf(line, '11px')))
  return { ...arrow, labels: [{ text: lines.join('\n'), width, height: lines.length * lineHeight }] }
}

/** Even in a fixed-width font, some characters are twice as wide or come from another font. The sizes are chart.css's. */
function widthOf(text: string, size: string): number {
  ruler.font = `${size} ${getComputedStyle(document.documentElement).getPropertyValue('--mono')}`
  ruler.textRendering = 'geometricPrecision'
  return Math.ceil(ruler.measureText(text).width)
}
