import { EventEmitter, once } from 'node:events'
import type { AnyActorRef, InspectionEvent, SnapshotFrom } from 'xstate'
import {
  registryOf,
  type HeldJob,
  type JobRegistry,
  type jobMachine,
  type Owner,
} from '../../../actors/index.js'
import { internalsOf, parentOf } from '../../../actors/internal.js'
import { attempt } from '../../flow/attempt.js'
import { ActorTree, type ActorNode } from './actor-tree.js'
import { chartOf, isBelowOwner, jobAbove, registryAbove } from './actors.js'
import { Entry, factsOf, startOf, type Source } from './entry.js'
import type { RefOf } from './refs.js'
import { StepRecorder } from './steps.js'
import type { JobsUpdate, JobView, Step } from './wire.js'

interface Watched {
  jobs: JobRegistry
  unowned?: Source
  /** The ids of the jobs that the board has had, for as long as the registry has their records. */
  seen: Set<string>
}

/** What is known of a job's actor from its creation on. */
interface Followed {
  watched: Watched
  /** Given at once, because a job's own jobs may start before it has. */
  key: number
  parent: number | undefined
  owner: ActorNode | undefined
  entry?: Entry
}

/** Foreground commands are many and seldom looked at, so they are counted apart and push out no other job. */
const mostFinished = { background: 2000, foreground: 200 }
const mostRecent = 50
const mostSteps = 100

/** The jobs of every registry whose actor has been seen. It only looks, and keeps a bounded history. */
export class Board {
  readonly #actors = new ActorTree()
  readonly #registries = new WeakMap<AnyActorRef, Watched>()
  readonly #open = new Set<WeakRef<Watched>>()
  readonly #jobActors = new WeakMap<AnyActorRef, Followed>()
  readonly #owners = new WeakMap<Owner, Source>()
  readonly #entries = new Map<number, Entry>()
  readonly #finished = { background: [] as number[], foreground: [] as number[] }
  readonly #steps = new StepRecorder()
  readonly #changes = new EventEmitter().setMaxListeners(0)
  #lastKey = 0
  #version = 0
  #droppedAt = 0
  #isEnding = false
  #mayHaveRestored = false

  constructor(readonly refOf: RefOf) {}

  get version(): number {
    this.#addRestored()
    return this.#version
  }

  get isEnding(): boolean {
    return this.#isEnding
  }

  /** Tells the viewers that the host is about to go. */
  end(): void {
    this.#isEnding = true
    this.#version++
    this.#changes.emit('change')
  }

  readonly observe = (inspection: InspectionEvent): void => {
    const actor = inspection.actorRef as AnyActorRef
    const chart = chartOf(actor)
    if (chart !== 'job') this.#actors.observe(inspection)
    if (chart === 'registry' && inspection.type === '@xstate.event') this.#watch(actor)
    else if (chart === 'job' && inspection.type === '@xstate.actor') {
      if (!isBelowOwner(actor)) return
      const watched = this.#registries.get(registryAbove(actor)!)
      const [parent, owner] = [
        this.#jobActors.get(jobAbove(actor)!)?.key,
        this.#actors.nearest(parentOf(actor)),
      ]
      if (watched) this.#jobActors.set(actor, { watched, key: ++this.#lastKey, parent, owner })
    } else if (chart === 'job') {
      const followed = this.#jobActors.get(actor)
      const step = followed && this.#steps.observe(inspection)
      if (step) this.#onStep(followed, actor, step)
    }
  }

  since(version: number): JobsUpdate {
    this.#addRestored()
    const jobs = [...this.#entries.values()]
      .filter((entry) => entry.version > version)
      .map(({ view }) => view)
    const keys = this.#droppedAt > version && { keys: [...this.#entries.keys()] }
    return { version: this.#version, now: Date.now(), jobs, ...keys }
  }

  get(key: number): Entry | undefined {
    return this.#entries.get(key)
  }

  live(): Entry[] {
    return [...this.#entries.values()].filter(({ isLive }) => isLive)
  }

  /** For a change to a live job that is no step of its chart. */
  refresh(entry: Entry): void {
    this.#update(entry, {})
  }

  /** The live actors, and those that the job belongs to. */
  actors(entry: Entry | undefined) {
    if (entry) this.#noteStarter(entry)
    return { ...this.#actors.list([entry?.actors.owner, entry?.actors.starter]), ...entry?.actors }
  }

  onStart(listener: (entry: Entry) => void): void {
    this.#changes.on('start', listener)
  }

  /** Resolves at the next change of any job, or when the signal aborts. */
  async changed(signal: AbortSignal): Promise<void> {
    await once(this.#changes, 'change', { signal }).catch(() => {})
  }

  #watch(actor: AnyActorRef): void {
    // The bare chart, run without `fromRegistry`, has no jobs.
    const jobs = attempt(() => registryOf(actor))
    if (!jobs || this.#registries.get(actor)?.jobs === jobs) return
    const watched: Watched = { jobs, seen: new Set() }
    this.#registries.set(actor, watched)
    if (this.#open.add(new WeakRef(watched)).size % 1000 === 0) this.#registriesLeft()
    this.#mayHaveRestored = true
    internalsOf(jobs).runtime.onRestore.add(() => (this.#mayHaveRestored = true))
    jobs.onChange(({ type, snapshot: { id } }) => {
      if (type === 'removed') watched.seen.delete(id)
      else if (!watched.seen.has(id)) this.#mayHaveRestored = true
    })
  }

  #onStep(followed: Followed, actor: AnyActorRef, step: Step): void {
    const { watched, key, parent } = followed
    const { status, context } = actor.getSnapshot() as SnapshotFrom<typeof jobMachine>
    const id = context.id ?? actor.id
    if (!followed.entry) {
      // An inspector that is given its events late may find the record gone.
      const held = attempt(() => watched.jobs.hold(id))
      if (!held) return
      const { startedBy } = context
      followed.entry = this.#add(watched, held, {
        key,
        ...(parent && { parent }),
        ...(startedBy && { startedBy }),
      })
      followed.entry.actors.owner = followed.owner
      this.#changes.emit('start', followed.entry)
    }
    const { entry } = followed
    if (!entry.isLive) return
    if (context.inForeground) entry.view.foreground = true
    else {
      delete entry.view.foreground
      watched.seen.add(id)
    }
    // Only repeated stops can make it this long, and the first and last steps matter most.
    const steps = [...entry.view.steps.slice(0, mostSteps), step]
    this.#update(entry, { steps, ...(status === 'stopped' && { detached: true }) })
  }

  /** Jobs that ended under an earlier host have no actor to be seen by. */
  #addRestored(): void {
    if (!this.#mayHaveRestored) return
    this.#mayHaveRestored = false
    for (const watched of this.#registriesLeft()) {
      const { jobs, seen } = watched
      for (const owner of [undefined, ...jobs.owners()]) {
        for (const { id, finishedAt } of jobs.list(owner)) {
          if (finishedAt === undefined || seen.has(id)) continue
          seen.add(id)
          this.#update(this.#add(watched, jobs.hold(id), { key: ++this.#lastKey }), {})
        }
      }
    }
  }

  #registriesLeft(): Watched[] {
    return [...this.#open].flatMap((ref) => ref.deref() ?? (this.#open.delete(ref), []))
  }

  #add(watched: Watched, held: HeldJob, more: Partial<JobView> & { key: number }): Entry {
    const source = this.#sourceOf(watched, held.owner)
    const { label, name } = held.get()
    const view = {
      ref: '',
      label: startOf(label),
      ...(name !== undefined && { name }),
      owner: source.view,
      steps: [],
      ...more,
    }
    const entry = new Entry({ ...view, ...factsOf(source, held.get()) }, source, held)
    this.#entries.set(view.key, entry)
    return entry
  }

  #update(entry: Entry, more: Partial<JobView>): void {
    this.#noteStarter(entry)
    entry.refresh(more)
    entry.view.ref = this.refOf(entry.view, entry.source!.jobs)
    entry.version = ++this.#version
    this.#changes.emit('change')
    if (entry.isLive) return
    const place = entry.view.foreground ? 'foreground' : 'background'
    const finished = this.#finished[place]
    finished.push(entry.view.key)
    this.#entries.get(finished.at(-1 - mostRecent)!)?.remains?.shrink()
    if (finished.length <= mostFinished[place]) return
    this.#entries.delete(finished.shift()!)
    this.#droppedAt = this.#version
  }

  /** A job's first step comes before its starter has it, so this is tried again. */
  #noteStarter(entry: Entry): void {
    entry.actors.starter ??= this.#actors.nearest(entry.starter)
  }

  #sourceOf(watched: Watched, owner: Owner | undefined): Source {
    const { jobs } = watched
    const create = (): Source => {
      const slotLimit = slotLimitOf(jobs, owner)
      const view = {
        key: ++this.#lastKey,
        ...(owner && { id: owner.id }),
        ...(slotLimit < Number.MAX_SAFE_INTEGER && { slotLimit }),
      }
      return { jobs, owner, view }
    }
    if (!owner) return (watched.unowned ??= create())
    if (!this.#owners.has(owner)) this.#owners.set(owner, create())
    return this.#owners.get(owner)!
  }
}

function slotLimitOf(jobs: JobRegistry, owner: Owner | undefined): number {
  const record = owner && internalsOf(jobs).runtime.handles.get(owner)
  return record?.chart.state.context.limit ?? jobs.maxConcurrentJobsPerOwner
}
