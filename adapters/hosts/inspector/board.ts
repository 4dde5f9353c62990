import type { AnyActorRef, InspectionEvent } from 'xstate'
import {
  registryOf,
  type JobChange,
  type JobRegistry,
  type JobStatus,
  type Owner,
} from '../../../actors/index.js'
import { attempt } from '../../flow/attempt.js'
import { redact } from '../../credentials/withhold.js'
import { chartOf, registryAbove } from './actors.js'
import type { JobsUpdate, JobView, OutputUpdate, OwnerView, Step } from './wire.js'

/** The way to one owner's records. It lasts as long as the owner, or as the registry for unowned jobs. */
interface Source {
  jobs: JobRegistry
  owner: Owner | undefined
  view: OwnerView
}

interface Entry {
  view: JobView
  version: number
  /** Weak once the job has ended: a registry leads to the whole machine that embeds it. */
  source: { deref(): Source | undefined }
  /** The end of a finished job's output, for when its record has gone. */
  lastOutput?: OutputUpdate | undefined
}

interface Watched {
  unowned?: Source
  /** By job id, from the job's transition until the registry announces it. */
  unannounced: Map<string, Followed>
}

/** A job's actor, and the steps that its view does not have yet. */
interface Followed {
  watched: Watched
  key: number
  steps: Step[]
}

type JobActorContext = { attached?: boolean; id?: string }

const mostFinished = 2000
const mostSteps = 100
const longestText = 2000

/** The jobs of every registry whose actor has been seen. It only looks, and keeps a bounded history. */
export class Board {
  readonly #registries = new WeakMap<AnyActorRef, Watched>()
  readonly #jobActors = new WeakMap<AnyActorRef, Followed>()
  readonly #owners = new WeakMap<Owner, Source>()
  readonly #entries = new Map<number, Entry>()
  readonly #finished: number[] = []
  #lastKey = 0
  #version = 0
  #droppedAt = 0

  observe(inspection: InspectionEvent): void {
    const actor = inspection.actorRef as AnyActorRef
    const chart = chartOf(actor)
    if (chart === 'registry' && inspection.type === '@xstate.event') {
      if (!this.#registries.has(actor)) this.#watch(actor)
    } else if (chart === 'job' && inspection.type === '@xstate.actor') {
      // Noted now, because a job is cut loose from a registry whose own parent has ended.
      const watched = this.#registries.get(registryAbove(actor)!)
      if (watched) this.#jobActors.set(actor, { watched, key: ++this.#lastKey, steps: [] })
    } else if (chart === 'job' && inspection.type === '@xstate.snapshot') {
      const known = this.#jobActors.get(actor)
      if (!known) return
      const { value, context } = actor.getSnapshot() as { value: JobStatus; context: JobActorContext }
      known.steps.push({ event: inspection.event.type, state: value, at: Date.now() })
      // A foreground job is announced only if it is promoted, and then under another id than its actor's.
      if (!context.attached) known.watched.unannounced.set(context.id ?? actor.id, known)
    }
  }

  since(version: number): JobsUpdate {
    const jobs = [...this.#entries.values()]
      .filter((entry) => entry.version > version)
      .map(({ view }) => view)
      .sort((one, other) => one.key - other.key)
    const keys = this.#droppedAt > version && { keys: [...this.#entries.keys()] }
    return { version: this.#version, now: Date.now(), jobs, ...keys }
  }

  output(key: number): OutputUpdate | undefined {
    const entry = this.#entries.get(key)
    return entry && (tailOf(entry, 2000, 128 * 1024) ?? entry.lastOutput)
  }

  /** An interrupt rather than a kill, so that the owner is told. */
  stop(key: number): boolean {
    const entry = this.#entries.get(key)
    if (entry && entry.view.finishedAt === undefined) {
      const { jobs, owner } = entry.source.deref()!
      jobs.interrupt(entry.view.id, owner, 'stopped by a person')
    }
    return entry !== undefined
  }

  #watch(actor: AnyActorRef): void {
    const watched: Watched = { unannounced: new Map() }
    this.#registries.set(actor, watched)
    // The bare chart, run without `fromRegistry`, has no jobs.
    const jobs = attempt(() => registryOf(actor))
    jobs?.onChange((change) => this.#onChange(jobs, watched, change))
  }

  #onChange(jobs: JobRegistry, watched: Watched, { snapshot: job, owner }: JobChange): void {
    const { id } = job
    const followed = watched.unannounced.get(id)
    if (!followed) return
    watched.unannounced.delete(id)

    const { key, steps } = followed
    const earlier = this.#entries.get(key)?.view
    const source = this.#sourceOf(jobs, watched, owner)
    const view: JobView = {
      key,
      id,
      label: earlier?.label ?? startOf(job.label),
      status: job.status,
      ...(job.detail !== undefined && { detail: startOf(job.detail) }),
      startedAt: job.startedAt,
      ...(job.finishedAt !== undefined && { finishedAt: job.finishedAt }),
      owner: source.view,
      // Only repeated stops can make it this long, and the first and last steps matter most.
      steps: [...(earlier?.steps.slice(0, mostSteps) ?? []), ...steps.splice(0)],
    }
    const live = job.finishedAt === undefined
    const entry = {
      view,
      version: ++this.#version,
      source: live ? { deref: () => source } : new WeakRef(source),
    }
    this.#entries.set(key, entry)
    if (!live) this.#retire(entry)
  }

  #retire(entry: Entry): void {
    entry.lastOutput = structuredClone(tailOf(entry, 50, 4096))
    if (this.#finished.push(entry.view.key) <= mostFinished) return
    this.#entries.delete(this.#finished.shift()!)
    this.#droppedAt = this.#version
  }

  #sourceOf(jobs: JobRegistry, watched: Watched, owner: Owner | undefined): Source {
    const create = (): Source => {
      const view = {
        key: ++this.#lastKey,
        ...(owner && { id: owner.id }),
        slotLimit: jobs.maxConcurrentJobsPerOwner,
      }
      return { jobs, owner, view }
    }
    if (!owner) return (watched.unowned ??= create())
    if (!this.#owners.has(owner)) this.#owners.set(owner, create())
    return this.#owners.get(owner)!
  }
}

/** Redacted before it is cut, as half a secret is not recognised. A slice would keep the whole text in memory. */
function startOf(text: string): string {
  return structuredClone(redact(text.slice(0, 4 * longestText)).slice(0, longestText))
}

function tailOf(entry: Entry, tailLines: number, maxBytes: number): OutputUpdate | undefined {
  const source = entry.source.deref()
  const peek = attempt(() => source?.jobs.peek(entry.view.id, source.owner, { tailLines, maxBytes }))
  if (!peek) return undefined
  const { text, size, omitted } = peek
  return { size, text, partial: omitted !== undefined || text.split('\n').length > tailLines }
}
