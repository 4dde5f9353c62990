import type { AnyStateMachine, AnyStateNode } from 'xstate'

/** A machine as a Mermaid state diagram. A transition without a target is drawn as a loop. */
export function toMermaid({ root }: AnyStateMachine): string {
  // The root gets a box only when regions or transitions need one.
  const boxed = root.type === 'parallel' || edgesFrom(root).length > 0
  const lines = [...(boxed ? declare(root) : inside(root)), ...descendants(root).flatMap(edgesFrom)]
  return ['stateDiagram-v2', ...indent(lines)].join('\n')
}

function declare(node: AnyStateNode): string[] {
  const name = `state "${node.key}" as ${idOf(node)}`
  return childrenOf(node).length > 0 ? [`${name} {`, ...indent(inside(node)), '}'] : [name]
}

function inside(node: AnyStateNode): string[] {
  const children = childrenOf(node)
  if (node.type === 'parallel') return children.flatMap((region) => ['--', ...declare(region)]).slice(1)
  return [
    ...children.flatMap(declare),
    ...node.initial.target.map((first) => `[*] --> ${idOf(first)}`),
    ...children.filter(({ type }) => type === 'final').map((last) => `${idOf(last)} --> [*]`),
  ]
}

/** One arrow for each target, because Mermaid draws only one of a state's loops. */
function edgesFrom(node: AnyStateNode): string[] {
  const labels = new Map<AnyStateNode, string[]>()
  for (const candidates of [...node.transitions.values(), node.always ?? []]) {
    for (const [index, { eventType, guard, target }] of candidates.entries()) {
      const condition = guard ? ` [${guardName(guard)}]` : index > 0 ? ' [else]' : ''
      for (const to of target ?? [node]) {
        labels.set(to, [...(labels.get(to) ?? []), eventName(eventType) + condition])
      }
    }
  }
  return [...labels].map(([to, events]) => `${idOf(node)} --> ${idOf(to)}: ${events.join('<br>')}`)
}

function eventName(type: string): string {
  if (type === '') return 'always'
  if (type === '*') return 'any event'
  return type.replace(/^xstate\.after\.([^.]+).*/, 'after $1').replace(/^xstate\.(done|error)\..*/, '$1')
}

function guardName(guard): string {
  if (typeof guard.params === 'string') return `${guard.type} ${guard.params}`
  return typeof guard === 'string' ? guard : (guard.type ?? guard.name)
}

const childrenOf = (node: AnyStateNode): AnyStateNode[] => Object.values(node.states)
const descendants = (node: AnyStateNode): AnyStateNode[] => [node, ...childrenOf(node).flatMap(descendants)]
const idOf = (node: AnyStateNode) => node.id.replaceAll(/\W/g, '_')
const indent = (lines: string[]) => lines.map((line) => `  ${line}`)
