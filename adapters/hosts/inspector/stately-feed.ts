import { EventEmitter, once } from 'node:events'
import { createInspector } from '@statelyai/inspect'
import type { AnyActorRef, InspectionEvent, Snapshot } from 'xstate'
import { hasGeneratedId, machineOf, parentOf } from '../../../actors/internal.js'
import { chartOf } from '../control/actors.js'
import { chartJson, type ChartJson } from '../control/chart-json.js'
import type { StatelyUpdate } from './wire.js'

type Writer = ReturnType<typeof createInspector>

/** Makes one wire event from values that have passed the allow-list. It holds no actor. */
interface Recorded {
  write(this: void, writer: Writer): void
  /** What the package cannot work out from a session id. */
  fields: { rootId: string; createdAt: string; name?: string; parentId?: string | undefined }
}

const mostRecorded = 2000

/**
 * What Stately's viewer gets. That is another party's page, so this lists what may go rather than what may not:
 * charts, actor ids, state values, event types, who started a job, and the counts, times and flags in the contexts of our own charts.
 */
export class StatelyFeed {
  readonly #live = new Map<string, { actor: WeakRef<AnyActorRef>; rootId: string }>()
  readonly #definitions = new WeakMap<object, ChartJson>()
  readonly #recent: Recorded[] = []
  readonly #news = new EventEmitter().setMaxListeners(0)
  #next = 0
  #pruneAtSize = 1000

  constructor(readonly viewerUrl: string) {}

  observe(inspection: InspectionEvent): void {
    const actor = inspection.actorRef as AnyActorRef
    const { rootId } = inspection
    const { sessionId } = actor
    if (inspection.type === '@xstate.event') {
      // An actor is introduced as it starts: when it is created it has no snapshot, and it may never start.
      if (inspection.event.type === 'xstate.init') {
        this.#live.set(sessionId, { actor: new WeakRef(actor), rootId })
        this.#record(this.#introduce(actor, rootId))
        if (this.#live.size >= this.#pruneAtSize) this.#pruneAtSize = 1000 + 2 * this.#liveActors().length
      }
      const event = { type: inspection.event.type }
      const source = inspection.sourceRef?.sessionId
      this.#record(recorded(rootId, (writer) => writer.event(sessionId, event, source ? { source } : {})))
    } else if (inspection.type === '@xstate.snapshot') {
      if (inspection.snapshot.status !== 'active') this.#live.delete(sessionId)
      const event = { type: inspection.event.type }
      const snapshot = allowedSnapshot(actor, inspection.snapshot)
      this.#record(recorded(rootId, (writer) => writer.snapshot(sessionId, snapshot, { event })))
    }
  }

  /** Resolves once there is an event after this position, or when the signal aborts. */
  async passed(position: number | undefined, signal: AbortSignal): Promise<void> {
    if (position === this.#next) await once(this.#news, 'event', { signal }).catch(() => {})
  }

  since(position: number | undefined): StatelyUpdate {
    const missed = this.#next - (position ?? -Infinity)
    const due =
      missed > this.#recent.length
        ? this.#liveActors().map(({ actor, rootId }) => this.#introduce(actor, rootId))
        : this.#recent.slice(this.#recent.length - missed)
    const events: object[] = []
    const writer = createInspector(
      { send: (event) => events.push({ ...event, ...due[events.length]!.fields }) },
      // By default it cuts a nested chart off at ten levels.
      { serializationDepthLimit: Number.MAX_SAFE_INTEGER },
    )
    for (const { write } of due) write(writer)
    return { viewerUrl: this.viewerUrl, next: this.#next, events }
  }

  #record(entry: Recorded): void {
    this.#next++
    this.#news.emit('event')
    if (this.#recent.push(entry) === 2 * mostRecorded) this.#recent.splice(0, mostRecorded)
  }

  #introduce(actor: AnyActorRef, rootId: string): Recorded {
    const machine = machineOf(actor)
    if (machine && !this.#definitions.has(machine.config))
      this.#definitions.set(machine.config, chartJson(machine))
    const config = (machine && this.#definitions.get(machine.config)) ?? { id: actor.id }
    const standIn = { sessionId: actor.sessionId, logic: { config } } as unknown as AnyActorRef
    const snapshot = allowedSnapshot(actor, actor.getSnapshot())
    const name = hasGeneratedId(actor) ? config.id : actor.id
    const { write, fields } = recorded(rootId, (writer) => writer.actor(standIn, snapshot))
    return { write, fields: { ...fields, name, parentId: parentOf(actor)?.sessionId } }
  }

  /** Also forgets those that ended without a last snapshot, as an actor that throws does. */
  #liveActors(): { actor: AnyActorRef; rootId: string }[] {
    return [...this.#live].flatMap(([sessionId, entry]) => {
      const actor = entry.actor.deref()
      if (actor?.getSnapshot().status === 'active') return { actor, rootId: entry.rootId }
      this.#live.delete(sessionId)
      return []
    })
  }
}

function recorded(rootId: string, write: Recorded['write']): Recorded {
  return { write, fields: { rootId, createdAt: String(Date.now()) } }
}

function allowedSnapshot(actor: AnyActorRef, snapshot: Snapshot<unknown>) {
  const {
    status,
    value,
    context = {},
  } = snapshot as Snapshot<unknown> & { value?: unknown; context?: object }
  return { status, value: machineOf(actor) && value, context: allowedFields(actor, context) }
}

function allowedFields(actor: AnyActorRef, fields: object): object {
  if (!chartOf(actor)) return {}
  const allowed = ([name, value]: [string, unknown]) =>
    name === 'startedBy' || /number|boolean/.test(typeof value)
  return Object.fromEntries(Object.entries(fields).filter(allowed))
}
