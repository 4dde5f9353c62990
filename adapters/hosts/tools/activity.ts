// Whether a job is at work or idle, as its output and its processes' CPU time show.
import { setTimeout as sleep } from 'node:timers/promises'
import type { JobRegistry, Owner } from '../../../actors/index.js'
import { usageOf } from '../../process/usage.js'
import { extentOf } from './shown.js'

/** Longer than watchers take to notice an edit. */
const idleAfterMs = 750
/** A job that uses less of a core than this is idle. Watchers that poll for changes use about 1%. */
export const idleShare = 0.04
const pauseAfterMs = 500
const mostPauses = 50

/** A place at which a job's output stood still for a while. */
export interface Pause {
  offset: number
  cpuMs: number | undefined
  /** Its processes came to rest there too. */
  wasIdle: boolean
}

export class Activity {
  /** In order. */
  readonly pauses: Pause[] = []
  /** As of the latest look that found no new output. Undefined where the system does not tell. */
  cpuMs: number | undefined
  #size = -1
  #printedAt = 0
  /** The start of the stretch whose CPU time is being judged. */
  #sample: { at: number; cpuMs: number | undefined; followsIdle: boolean } | undefined

  constructor(
    readonly jobs: JobRegistry,
    readonly owner: Owner,
    readonly id: string,
  ) {}

  /** How long it has printed nothing, as far as the looks show. */
  get quietMs(): number {
    return performance.now() - this.#printedAt
  }

  pauseAfter(offset: number): Pause | undefined {
    return this.pauses.find((pause) => pause.offset >= offset)
  }

  /** Forgets that it was idle, since something that has just happened may be about to set it to work. */
  reset(): void {
    this.#sample = undefined
  }

  /** Whether it has printed nothing and used next to no CPU time for a while. Every look adds to what is known. */
  isIdle(): boolean {
    const at = performance.now()
    const { size } = extentOf(this)
    if (size !== this.#size) {
      this.#size = size
      this.#printedAt = at
      this.reset()
      return false
    }
    const cpuMs = (this.cpuMs = usageOf([this.jobs.pidOf(this.id, this.owner)])[0]?.cpuMs)
    if (this.quietMs >= pauseAfterMs && !this.pauseAfter(size)) {
      if (this.pauses.push({ offset: size, cpuMs, wasIdle: false }) > mostPauses) this.pauses.shift()
    }
    const sample = this.#sample
    // The sum falls when a process leaves the job, which is work too.
    const usedMs = Math.abs((cpuMs ?? 0) - (sample?.cpuMs ?? 0))
    if (!sample || usedMs > idleShare * Math.max(idleAfterMs, at - sample.at)) {
      this.#sample = { at, cpuMs, followsIdle: false }
      return false
    }
    if (at - sample.at < idleAfterMs) return sample.followsIdle
    this.#sample = { at, cpuMs, followsIdle: true }
    this.pauses.at(-1)!.wasIdle = true
    return true
  }

  /** Notes the job's pauses until it ends. An idle job costs nothing, and one that stays busy less and less. */
  async follow(signal: AbortSignal): Promise<void> {
    const job = this.jobs.hold(this.id)
    try {
      while (job.get().finishedAt === undefined && !signal.aborted) {
        if (this.isIdle()) await job.changed(signal)
        else await sleep(Math.min(Math.max(150, this.quietMs / 4), 5000), undefined, { signal, ref: false })
      }
    } finally {
      job.release()
    }
  }
}
