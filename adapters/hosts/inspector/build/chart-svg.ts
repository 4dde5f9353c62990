import elk, { type ElkExtendedEdge, type ElkLabel, type ElkNode } from 'elkjs'
import type { AnyStateMachine, AnyStateNode } from 'xstate'

const start = 'start'
// The labels are set in a fixed-width font, so they can be measured without a browser.
const characterWidth = 6.7
const lineHeight = 14

const layoutOptions = {
  'elk.algorithm': 'layered',
  'elk.direction': 'RIGHT',
  'elk.padding': '[top=4,left=4,bottom=4,right=4]',
  'elk.spacing.nodeNode': '14',
  'elk.spacing.edgeEdge': '8',
  'elk.spacing.edgeNode': '10',
  'elk.spacing.edgeLabel': '1',
  'elk.layered.spacing.nodeNodeBetweenLayers': '10',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '8',
  'elk.layered.edgeLabels.sideSelection': 'ALWAYS_UP',
}

/**
 * Draws a machine without nested states. For the page to light them up, each state carries `data-status`, and each
 * transition `data-step`: its source and its event. The initial one has no source.
 */
export async function chartSvg({ root }: AnyStateMachine): Promise<string> {
  const states = Object.values(root.states)
  const layout = await new elk.default().layout<ElkNode>({
    id: root.id,
    layoutOptions,
    children: [{ id: start, width: 8, height: 8 }, ...states.map(nodeOf)],
    edges: [
      { id: ' xstate.init', sources: [start], targets: [root.initial.target[0]!.key] },
      ...states.flatMap(edgesOf),
    ],
  })
  const descriptionOf = ({ id, sources }: ElkExtendedEdge) =>
    root.states[sources[0]!]?.transitions.get(id.split(' ')[1]!)?.at(-1)?.description
  return [
    `<svg viewBox="0 0 ${layout.width} ${layout.height}" width="${layout.width}" role="img" aria-label="Statechart">`,
    ...layout.edges!.map((edge) => drawEdge(edge, descriptionOf(edge))),
    ...layout.children!.map((node) => drawNode(node, root.states[node.id])),
    '</svg>',
  ].join('\n')
}

function nodeOf({ key, type }: AnyStateNode): ElkNode {
  const layoutOptions = type === 'final' ? { 'elk.layered.layering.layerConstraint': 'LAST' } : {}
  return { id: key, width: 90, height: 36, layoutOptions }
}

function edgesOf({ key, transitions }: AnyStateNode): ElkExtendedEdge[] {
  // The rest are bookkeeping, or detours through `stopping`, and would bury the lifecycle.
  const drawn = [...transitions.values()]
    .flat()
    .filter(({ eventType, target, guard }) => (target ? !guard : eventType === 'stop'))
  return drawn.map(({ eventType, target }) => ({
    id: `${key} ${eventType}`,
    sources: [key],
    targets: [target?.[0]?.key ?? key],
    labels: [{ text: eventType, width: eventType.length * characterWidth, height: lineHeight }],
  }))
}

function drawNode({ x = 0, y = 0, width = 0, height = 0 }: ElkNode, state: AnyStateNode | undefined): string {
  const [centreX, centreY] = [x + width / 2, y + height / 2]
  if (!state) return `<circle cx="${centreX}" cy="${centreY}" r="${width / 2}"/>`
  const box = (inset: number) =>
    `<rect x="${x + inset}" y="${y + inset}" width="${width - 2 * inset}" height="${height - 2 * inset}" rx="${7 - inset}"/>`
  const boxes = state.type === 'final' ? box(0) + box(3) : box(0)
  const name = `<text x="${centreX}" y="${centreY}">${state.key}</text>`
  return `<g data-status="${state.key}">${title(state.description)}${boxes}${name}</g>`
}

function drawEdge({ id, sections, labels = [] }: ElkExtendedEdge, description: string | undefined): string {
  const { startPoint, bendPoints = [], endPoint: end } = sections![0]!
  const before = bendPoints.at(-1) ?? startPoint
  const degrees = (Math.atan2(end.y - before.y, end.x - before.x) * 180) / Math.PI
  const line = `<polyline points="${[startPoint, ...bendPoints, end].map(({ x, y }) => `${x},${y}`).join(' ')}"/>`
  const head = `<path d="M0 0l-6 -3v6z" transform="translate(${end.x} ${end.y}) rotate(${degrees})"/>`
  return `<g data-step="${id.trim()}">${title(description)}${line}${head}${labels.map(drawLabel).join('')}</g>`
}

function drawLabel({ x = 0, y = 0, width = 0, text }: ElkLabel): string {
  return `<text x="${x + width / 2}" y="${y + lineHeight / 2}">${text}</text>`
}

function title(description = ''): string {
  return `<title>${description.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</title>`
}
