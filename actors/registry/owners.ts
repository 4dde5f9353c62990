import { mayTouch, type Standing } from '../../machines/access.js'
import type { Notices } from '../../machines/contract/notices.js'
import type { Owner } from '../../machines/contract/owner.js'
import { FinishedJobs } from './finished-jobs.js'
import type { JobRecord } from './job-record.js'
import type { Journal } from './journal.js'
import { Scope } from './scope.js'

/** What the registry holds for one exact handle, or for all unowned jobs. */
export class OwnerRecord implements Standing {
  phase: Standing['phase'] = 'active'
  replaced = false
  /** The owner is going because the host is, and its stored records stay for the next. */
  suspended = false
  slotsUsed = 0
  /** In start order. */
  readonly jobs = new Set<JobRecord>()
  readonly finished = new FinishedJobs<JobRecord>()
  readonly scope: Scope
  notices: Notices | undefined
  /** Work that is no job, but which disposal awaits. */
  otherWork: Set<Promise<unknown>> | undefined
  disposal: Promise<void> | undefined
  /** Set while disposal waits for the last slot. */
  onIdle: (() => void) | undefined
  #abort: AbortController | undefined

  constructor(
    readonly id: string | undefined,
    readonly handle: Owner | undefined,
    parentScope: Scope,
    readonly journal: Journal | undefined,
  ) {
    this.scope = new Scope(parentScope)
  }

  /** Made on demand, because few owners are asked for it and aborting one is slow. */
  get signal(): AbortSignal {
    if (!this.#abort && this.phase !== 'active') return AbortSignal.abort()
    return (this.#abort ??= new AbortController()).signal
  }

  abort(): void {
    this.#abort?.abort()
  }

  awaitOnDispose(work: Promise<unknown>): void {
    const otherWork = (this.otherWork ??= new Set())
    const forget = () => otherWork.delete(ended)
    const ended: Promise<unknown> = Promise.resolve(work).then(forget, forget)
    otherWork.add(ended)
  }

  freeSlot(): void {
    if (--this.slotsUsed === 0) this.onIdle?.()
  }
}

/** Every owner whose disposal has not ended. */
export class Owners {
  readonly unowned: OwnerRecord
  readonly all = new Set<OwnerRecord>()
  readonly #byHandle = new WeakMap<Owner, OwnerRecord>()
  readonly #byId = new Map<string | undefined, OwnerRecord[]>()

  constructor(
    rootScope: Scope,
    readonly journal: Journal | undefined,
  ) {
    this.unowned = new OwnerRecord(undefined, undefined, rootScope, journal)
    this.all.add(this.unowned)
  }

  add(id: string, scope: Scope, dispose: (owner: OwnerRecord) => Promise<void>): Owner {
    const disposeOwner = (): Promise<void> => dispose(owner)
    const handle: Owner = Object.freeze({
      id,
      get signal() {
        return owner.signal
      },
      awaitOnDispose: (work: Promise<unknown>) => owner.awaitOnDispose(work),
      dispose: disposeOwner,
      [Symbol.asyncDispose]: disposeOwner,
    })
    const owner = new OwnerRecord(id, handle, scope, this.journal)
    const predecessors = this.#byId.get(id) ?? []
    for (const predecessor of predecessors) predecessor.replaced = true
    this.#byId.set(id, [...predecessors, owner])
    this.#byHandle.set(handle, owner)
    this.all.add(owner)
    return handle
  }

  remove(owner: OwnerRecord): void {
    const others = this.#byId.get(owner.id)?.filter((other) => other !== owner)
    if (others?.length) this.#byId.set(owner.id, others)
    else this.#byId.delete(owner.id)
    this.all.delete(owner)
  }

  has(id: string): boolean {
    return this.#byId.has(id)
  }

  /** Undefined for anything but a handle that this registry made. */
  recordOf(handle: Owner | undefined): OwnerRecord | undefined {
    return handle && this.#byHandle.get(handle)
  }

  /** The jobs that the caller reaches, in start order. */
  jobsOf(handle: Owner | undefined): JobRecord[] {
    const caller = this.recordOf(handle)
    const jobs = [...this.unowned.jobs]
    for (const owner of this.#byId.get(caller?.id) ?? []) {
      if (mayTouch(caller, owner)) for (const job of owner.jobs) jobs.push(job)
    }
    return jobs.sort((a, b) => a.startOrder - b.startOrder)
  }
}
