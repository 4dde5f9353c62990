import { setImmediate as nextTurn } from 'node:timers/promises'
import { attempt } from '../flow/attempt.js'
import type { Entry, Target } from './history.js'
import type { OpenResource } from './options.js'
import { show, type Judge } from './rules.js'
import type { Schedule } from './schedule.js'
import { runFor } from './tracing/context.js'
import type { Origin } from './tracing/origin.js'
import { inFull, siteOf, type Activity, type Resource, type Witness } from './tracing/resource.js'
import { afterPromises, holdsWithin } from './waits.js'

type Progress = Pick<Entry, 'begunAt' | 'endedAt' | 'course' | 'atCancel' | 'endedAfterCancel'>

export const noActivity: Readonly<Activity> = { deeds: 0, signals: 0, timers: 0, callbacks: 0 }

/** What one run's work opened and waited for. */
export class Ledger implements Witness {
  /** Hears of each resource as it is opened. */
  onOpened: ((resource: Resource) => void) | undefined
  /** What the schedule's fault has struck. */
  failed: Resource | undefined
  readonly #progress = new Map<Resource, Progress>()
  readonly #activity = { ...noActivity }
  /** The activity since the first cancel: that of its own tick, and all signals. */
  readonly response = { ...noActivity }
  #cancel: 'none' | 'in this tick' | 'past' = 'none'
  #events = 0

  constructor(
    readonly judge: Pick<Judge, 'broke'>,
    readonly fault: Schedule['fault'],
    readonly staysOpen: (resource: OpenResource) => boolean,
  ) {}

  /** For every call into the producer. */
  run<Result>(action: () => Result): Result {
    return runFor(this, action)
  }

  opened(resource: Resource): void {
    this.#progress.set(resource, {
      begunAt: this.#events++,
      endedAt: Infinity,
      course: undefined,
      atCancel: this.#cancel === 'none' ? 'over' : 'not begun',
      endedAfterCancel: false,
    })
    this.did(resource.kind === 'timer' ? 'timers' : 'deeds')
    if (
      resource.kind === this.fault?.target.kind &&
      !this.failed &&
      this.find(this.fault.target) === resource
    ) {
      this.failed = resource
      resource.fail?.(this.fault.how)
    }
    this.onOpened?.(resource)
  }

  did(what: keyof Activity): void {
    this.#activity[what]++
    if (this.#cancel === 'in this tick' || (this.#cancel === 'past' && what === 'signals'))
      this.response[what]++
  }

  waited(resource: Resource, course: string): void {
    const ending = { course, endedAt: this.#events++, endedAfterCancel: this.#cancel !== 'none' }
    Object.assign(this.#progress.get(resource)!, ending)
  }

  noteCancel(): void {
    for (const [resource, progress] of this.#progress) {
      if (resource.isOpen() && !resource.isBackground?.()) progress.atCancel = 'pending'
    }
    this.#cancel = 'in this tick'
    void this.rest().then(() => (this.#cancel = 'past'))
  }

  /** Until the work has done all that it can in this tick, so that what it does next is its answer to the next step. */
  async rest(): Promise<void> {
    for (let callbacks = -1; callbacks !== this.#activity.callbacks; await afterPromises())
      ({ callbacks } = this.#activity)
  }

  find({ kind, site, nth }: Target): Resource | undefined {
    return this.all.filter((one) => one.kind === kind && isRecorded(one) && siteOf(one) === site)[nth]
  }

  threw(error: unknown, as: 'exception' | 'rejection', origin: Origin | undefined): void {
    const what = as === 'exception' ? 'an uncaught exception' : 'an unhandled rejection'
    const from = origin?.place ? `\n  - from what was begun at ${origin.place}` : ''
    this.judge.broke('nothingUncaught', `${what}: ${show(error)}${from}`, error)
  }

  get all(): Resource[] {
    return [...this.#progress.keys()]
  }

  /** What is open and is the work's to close. */
  get open(): Resource[] {
    return this.all.filter((resource) => resource.isOpen() && this.#answersFor(resource))
  }

  /** Of that, what keeps the process alive. */
  get held(): Resource[] {
    return this.open.filter((resource) => !resource.isBackground?.())
  }

  get history(): Entry[] {
    const counts = new Map<string, number>()
    return this.all.filter(isRecorded).flatMap((resource) => {
      const { kind, repeats = false } = resource
      const site = siteOf(resource)
      const nth = counts.get(site) ?? 0
      counts.set(site, nth + 1)
      if (!this.#answersFor(resource)) return []
      const isShared = resource.isOpen() && resource.isBackground?.()
      return {
        ...this.#progress.get(resource)!,
        kind,
        site,
        nth,
        repeats,
        words: inFull(resource),
        // Ports and ids differ from run to run, but its delay is all that tells one timer from another.
        purpose: `${site} ${kind === 'timer' ? resource.describe() : resource.describe().replace(/\d+/g, '')}`,
        mayCommit: !resource.onlyReads,
        isWait: !resource.isIncidental?.() && !(kind === 'process' && resource.isBackground?.()),
        faults: isShared ? [] : (resource.faults?.() ?? []),
      }
    })
  }

  #answersFor(resource: Resource): boolean {
    if (resource.isForeign?.()) return false
    return !this.staysOpen({
      kind: resource.kind,
      description: resource.describe(),
      place: resource.origin.place,
    })
  }

  /** What is open now and not on its way out. Only what may be closing is waited for. */
  async leaks(patienceMs: number): Promise<Resource[]> {
    const suspects = this.held
    const takesIo = ({ kind }: Resource) => kind === 'socket' || kind === 'request' || kind === 'file'
    if (!suspects.every(takesIo)) return suspects.filter((resource) => !takesIo(resource))
    if (suspects.length === 0) return []

    // A stream passes its end on to the socket under it a turn or two later.
    await nextTurn()
    await nextTurn()
    const isHeld = (resource: Resource) => resource.isOpen() && !resource.isBackground?.()
    const held = suspects.filter(isHeld)
    const kept = held.filter((resource) => !resource.mayBeClosing?.())
    if (kept.length > 0) return kept
    await holdsWithin(patienceMs, () => !held.some(isHeld))
    return held.filter((resource) => isHeld(resource) || resource.ranOut?.())
  }

  /** So that a faulty producer neither keeps the process alive nor throws once the check is over. */
  closeLeaks(piledUp: (resource: Resource) => boolean): void {
    for (const resource of this.open) {
      if (!resource.isBackground?.() || piledUp(resource)) attempt(() => this.run(() => resource.close()))
    }
  }
}

/** Work may open thousands of files, and only those of streams are made to fail. */
function isRecorded(resource: Resource): boolean {
  return resource.kind !== 'file' || resource.fail !== undefined
}
