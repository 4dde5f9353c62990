import type { HeldJob, JobRegistry, JobSnapshot, Owner } from '../../../actors/index.js'
import { logOfHeld, neverStartedOutcome } from '../../../actors/internal.js'
import { redact } from '../../credentials/withhold.js'
import { attempt } from '../../flow/attempt.js'
import { exitCodeOf } from '../../producers/shell/exit-code.js'
import { rendered } from '../../text/rendered.js'
import type { ActorNode } from './actor-tree.js'
import { Remains } from './remains.js'
import type { JobView, OwnerView } from './wire.js'

/** The way to one owner's records. It lasts as long as the owner, or as the registry for unowned jobs. */
export interface Source {
  jobs: JobRegistry
  owner: Owner | undefined
  view: OwnerView
}

const longestText = 2000

/** A finished job's output is held for as long as a viewer asks for it this often. */
const leaseMs = 10_000

/** One job on the board. */
export class Entry {
  version = 0
  /** Set once the job has ended. */
  remains: Remains | undefined
  readonly actors: { owner?: ActorNode | undefined; starter?: ActorNode | undefined } = {}
  /** Weak once the job has ended: a registry leads to the whole machine that embeds it. */
  #source: { deref(): Source | undefined }
  #held: HeldJob | undefined
  #lease: NodeJS.Timeout | undefined

  constructor(
    public view: JobView,
    source: Source,
    held: HeldJob,
  ) {
    this.#source = { deref: () => source }
    this.#held = held
  }

  get isLive(): boolean {
    return this.view.finishedAt === undefined && !this.view.detached
  }

  get source(): Source | undefined {
    return this.#source.deref()
  }

  get starter() {
    return this.#held?.starter()
  }

  /** The job, unless its record has gone. */
  read(): HeldJob | undefined {
    this.#held ??= attempt(() => this.source?.jobs.hold(this.view.id))
    clearTimeout(this.#lease)
    this.#lease = setTimeout(() => this.#letGo(), leaseMs).unref()
    return this.#held
  }

  /** Brings the view up to date. Once the job is over, it keeps no more than it must. */
  refresh(more: Partial<JobView>): void {
    const source = this.source!
    const held = this.#held!
    // The start stays where it was seen, however a registry's own clock has moved since.
    this.view = { ...this.view, ...factsOf(source, held.get()), startedAt: this.view.startedAt, ...more }
    if (!source.jobs.takesInput(this.view.id, source.owner) || !this.isLive) delete this.view.takesInput
    else this.view.takesInput = true
    if (this.isLive) return
    this.remains = new Remains(logOfHeld(held))
    this.#source = new WeakRef(source)
    if (!this.#lease) this.#letGo()
  }

  #letGo(): void {
    this.#lease = undefined
    if (this.isLive) return
    this.#held?.release()
    this.#held = undefined
  }
}

export function factsOf({ jobs }: Source, job: JobSnapshot) {
  const { id, status, detail, startedAt, finishedAt, terminal } = job
  const exitCode = exitCodeOf(job)
  // A registry may have a clock of its own, and a viewer knows only the real one.
  const aheadMs = jobs.now() - Date.now()
  const real = (time: number) => (Math.abs(aheadMs) > 1000 ? time - aheadMs : time)
  return {
    id,
    status,
    ...(detail !== undefined && { detail: startOf(detail) }),
    startedAt: real(startedAt),
    ...(finishedAt !== undefined && { finishedAt: real(finishedAt) }),
    ...(endedUnseen(job) && { endUnknown: true as const }),
    ...(exitCode !== undefined && { exitCode }),
    ...(terminal && { terminal }),
  }
}

function endedUnseen({ status, detail = '' }: JobSnapshot): boolean {
  return (
    status === 'failed' && (/^lost(:| in a restart)/.test(detail) || detail === neverStartedOutcome.detail)
  )
}

/** Redacted before it is cut, as half a secret is not recognised. A slice would keep the whole text in memory. */
export function startOf(text: string): string {
  const start = text.slice(0, 4 * longestText)
  const clean = /[^\P{Cc}\t\n]/u.test(start) ? rendered(start) : start
  return structuredClone(redact(clean).slice(0, longestText))
}
