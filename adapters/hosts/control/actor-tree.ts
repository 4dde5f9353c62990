import type { AnyActorRef, AnyMachineSnapshot, InspectedSnapshotEvent, InspectionEvent } from 'xstate'
import { hasGeneratedId, machineOf, parentOf } from '../../../actors/internal.js'
import { chartOf } from './actors.js'
import { chartJson, withWrittenNames, type ChartJson } from './chart-json.js'
import { StepRecorder } from './steps.js'
import type { ActorView } from './wire.js'

/** What is known of one actor. It holds no context and no code, so it can outlast the actor. */
export interface ActorNode {
  readonly view: ActorView
  readonly chart: ChartJson
  readonly parent: ActorNode | undefined
}

const mostSteps = 12
const mostListed = 300

/** The actors that run machines, other than jobs and shares. One that has ended lasts as long as a job on the board names it. */
export class ActorTree {
  readonly #nodes = new WeakMap<AnyActorRef, ActorNode>()
  readonly #live = new Map<ActorNode, WeakRef<AnyActorRef>>()
  readonly #charts = new WeakMap<object, ChartJson>()
  readonly #steps = new StepRecorder()
  #lastKey = 0
  #pruneAtSize = 1000

  observe(inspection: InspectionEvent): void {
    const actor = inspection.actorRef as AnyActorRef
    const step = isListed(actor) && this.#steps.observe(inspection)
    if (!step) return
    const node = this.nearest(actor)!
    const { status } = (inspection as InspectedSnapshotEvent).snapshot
    const { steps } = node.view
    if (steps.push(step) > mostSteps) steps.shift()
    node.view.status = status
    if (status !== 'active') this.#live.delete(node)
    else if (!this.#live.has(node)) this.#enlist(node, actor)
  }

  /** The actor's node, or that of the nearest one above it that has one. */
  nearest(actor: AnyActorRef | undefined): ActorNode | undefined {
    if (!actor) return undefined
    return this.#nodes.get(actor) ?? (isListed(actor) ? this.#add(actor) : this.nearest(parentOf(actor)))
  }

  /** The oldest live actors, and these, each with all above it. */
  list(wanted: (ActorNode | undefined)[]): { nodes: ActorNode[]; more: number } {
    this.#prune()
    const nodes = new Set<ActorNode>()
    for (let node of [...[...this.#live.keys()].slice(0, mostListed), ...wanted]) {
      for (; node && !nodes.has(node); node = node.parent) nodes.add(node)
    }
    const more = [...this.#live.keys()].filter((node) => !nodes.has(node)).length
    return { nodes: [...nodes].sort((one, other) => one.view.key - other.view.key), more }
  }

  #add(actor: AnyActorRef): ActorNode {
    const machine = machineOf(actor)!
    const chart = this.#charts.get(machine.config) ?? withWrittenNames(chartJson(machine))
    this.#charts.set(machine.config, chart)
    const parent = this.nearest(parentOf(actor))
    const role = chartOf(actor) as ActorView['role']
    const view: ActorView = {
      key: ++this.#lastKey,
      name: nameOf(actor, machine.id),
      ...(role && { role }),
      ...(parent && { parent: parent.view.key }),
      status: 'active',
      steps: [],
    }
    const node = { view, chart, parent }
    this.#nodes.set(actor, node)
    return node
  }

  #enlist(node: ActorNode, actor: AnyActorRef): void {
    if (this.#live.size >= this.#pruneAtSize) this.#prune()
    this.#live.set(node, new WeakRef(actor))
  }

  /** An actor that throws ends without a last snapshot. */
  #prune(): void {
    for (const [node, actor] of this.#live) {
      const snapshot = actor.deref()?.getSnapshot() as AnyMachineSnapshot | undefined
      node.view.status = snapshot?.status ?? 'stopped'
      if (node.view.status !== 'active') this.#live.delete(node)
    }
    this.#pruneAtSize = 1000 + 2 * this.#live.size
  }
}

/** An agent has a share for each plugin. A share's jobs are shown under the owner that it was made from. */
function isListed(actor: AnyActorRef): boolean {
  const chart = chartOf(actor)
  const isShare = chart === 'owner' && actor.id === 'share'
  return machineOf(actor) !== undefined && chart !== 'job' && !isShare
}

function nameOf(actor: AnyActorRef, machineId: string): string {
  const { id } = actor
  if (hasGeneratedId(actor) || chartOf(actor) === 'registry') return machineId
  return machineId === '(machine)' || id.startsWith(machineId) ? id : `${machineId}: ${id}`
}
