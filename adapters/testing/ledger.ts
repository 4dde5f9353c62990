import { setImmediate as nextTurn } from 'node:timers/promises'
import { attempt } from '../flow/attempt.js'
import type { PastWait } from './experience.js'
import type { OpenResource } from './options.js'
import { show, type Activity, type Judge } from './rules.js'
import { runFor } from './tracing/context.js'
import type { Origin } from './tracing/origin.js'
import { inFull, siteOf, type Resource, type Wait, type Witness } from './tracing/resource.js'
import { holdsWithin } from './waits.js'

/** What one run's work opened and waited for. */
export class Ledger implements Witness {
  readonly #waits: (Wait & { beganAt: number; endedAt: number })[] = []
  readonly activity: Activity = { deeds: 0, callbacks: 0 }
  /** Hears of each resource as it is opened. */
  onOpened: ((resource: Resource) => void) | undefined
  readonly #openedAt = new Map<Resource, number>()

  constructor(
    readonly judge: Pick<Judge, 'broke'>,
    readonly staysOpen: (resource: OpenResource) => boolean,
  ) {}

  /** For every call into the producer. */
  run<Result>(action: () => Result): Result {
    return runFor(this, action)
  }

  opened(resource: Resource): void {
    this.#openedAt.set(resource, performance.now())
    this.activity.deeds++
    this.onOpened?.(resource)
  }

  woke(): void {
    this.activity.callbacks++
  }

  signalled(): void {
    this.activity.deeds++
  }

  waited(resource: Resource, how: string, tookMs?: number): void {
    const beganAt = this.#openedAt.get(resource)!
    const endedAt = performance.now()
    this.#waits.push({ resource, how, tookMs: tookMs ?? endedAt - beganAt, beganAt, endedAt })
  }

  threw(error: unknown, as: 'exception' | 'rejection', origin: Origin | undefined): void {
    const what = as === 'exception' ? 'an uncaught exception' : 'an unhandled rejection'
    const from = origin?.place ? `\n  - from what was begun at ${origin.place}` : ''
    this.judge.broke('nothingUncaught', `${what}: ${show(error)}${from}`, error)
  }

  get all(): Resource[] {
    return [...this.#openedAt.keys()]
  }

  /** What is open and is the work's to close. */
  get open(): Resource[] {
    return this.all.filter((resource) => resource.isOpen() && this.#answersFor(resource))
  }

  /** Of that, what keeps the process alive. */
  get held(): Resource[] {
    return this.open.filter((resource) => !resource.isBackground?.())
  }

  waitsAround(cancelledAt: number): PastWait[] {
    const waits = this.#waits.filter(({ resource }) => this.#answersFor(resource))
    return waits.map(({ resource, how, tookMs, beganAt, endedAt }) => ({
      kind: resource.kind,
      site: siteOf(resource),
      course: `${siteOf(resource)} ${how}`,
      words: inFull(resource),
      tookMs,
      mayBeCleanUp: resource.kind !== 'worker' && how !== 'GET',
      atCancel: endedAt < cancelledAt ? 'over' : beganAt < cancelledAt ? 'pending' : 'not begun',
    }))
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
