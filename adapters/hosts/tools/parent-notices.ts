// Reads from the parent machine what other hosts say by hand: whether it is idle, and whether a person has spoken.
import type { AnyActorRef, AnyMachineSnapshot, InspectionEvent } from 'xstate'
import * as z from 'zod/mini'
import { JobError } from '../../../actors/index.js'
import { defaultMaxWakes, machineOf, parentOf } from '../../../actors/internal.js'
import { attempt } from '../../flow/attempt.js'
import type { JobTools, JobToolsOptions } from './create-job-tools.js'
import type { NoticeLedger } from './notice-ledger.js'
import type { NoticeBatch } from './notice-text.js'

/** What the actor of `fromJobTools` sends its parent. `text` is for the model, and `from` is the actor's id. */
export type JobToolsEvent = NoticeBatch & { from: string }

export const personEventsField = z.array(z.string('expected event types'), 'expected a list of event types')

interface Options extends Pick<JobToolsOptions, 'maxWakes' | 'delivery'> {
  personEvents: readonly string[] | undefined
}

export class ParentNotices {
  readonly #parent: AnyActorRef | undefined
  readonly #personEvents: readonly string[]
  readonly #maxWakes: number

  constructor(
    readonly self: AnyActorRef,
    readonly ledger: NoticeLedger,
    { personEvents = ['user.message'], maxWakes = defaultMaxWakes, delivery }: Options,
  ) {
    this.#parent = parentOf(self)
    this.#personEvents = personEvents
    this.#maxWakes = delivery === 'quiet' ? 0 : maxWakes
    if (this.#parent && this.#maxWakes > 0) checkPersonEvents(this.#parent, personEvents)
  }

  /** Keeps the notices in step with the parent until the signal aborts. */
  follow(notices: JobTools['notices'], signal: AbortSignal): void {
    const { ledger } = this
    const look = (): void => {
      const isIdle = this.#handles()
      if (isIdle) ledger.settle()
      if (!isIdle || ledger.wakes >= this.#maxWakes) return notices.busy()
      notices.idle()
      // Later, since the parent may have events in its queue that take it out of this state.
      if (ledger.hasLost) queueMicrotask(() => signal.aborted || this.#sendLost())
    }
    const hear = (seen: InspectionEvent): void => {
      if (seen.actorRef !== this.#parent) return
      if (seen.type === '@xstate.snapshot') return look()
      if (seen.type !== '@xstate.event') return
      // A turn, or a step of one, is handing the parent its result.
      if (seen.event.type.startsWith('xstate.done.actor.')) ledger.settle()
      if (!this.#personEvents.includes(seen.event.type)) return
      ledger.wakes = 0
      notices.personSpoke()
    }
    // A subscriber to the parent would not see its events, and React would drop it under StrictMode.
    const inspection = this.self.system.inspect(hear)
    signal.addEventListener('abort', () => inspection.unsubscribe())
    look()
  }

  /** If it throws, the batch is still owed. */
  send(batch: NoticeBatch): void {
    if (!this.#handles(batch)) throw new Error('a guard of the machine refused the event jobs.finished')
    this.ledger.wakes++
    this.ledger.settle(batch.jobs)
    this.#parent!.send({ ...batch, from: this.self.id })
  }

  #sendLost(): void {
    const { ledger } = this
    if (ledger.hasLost && ledger.wakes < this.#maxWakes && this.#handles())
      this.send(ledger.withLost(undefined)!)
  }

  /** Without a batch, it asks about an empty one. A guard that cannot judge that is left to judge the real one. */
  #handles(batch?: NoticeBatch): boolean {
    const state = this.#parent?.getSnapshot() as AnyMachineSnapshot | undefined
    if (state?.status !== 'active' || !state.can) return false
    const event = { type: 'jobs.finished', jobs: [], text: '', ...batch, from: this.self.id }
    return attempt(() => state.can(event)) ?? !batch
  }
}

/** A machine that never has these events would be woken a few times, and then never again. */
function checkPersonEvents(parent: AnyActorRef, personEvents: readonly string[]): void {
  const handled = (machineOf(parent)?.events ?? []) as string[]
  const isHandled = (type: string) =>
    handled.some((each) => each === type || (each.endsWith('*') && type.startsWith(each.slice(0, -1))))
  const missing = personEvents.find((type) => !isHandled(type))
  if (missing === undefined || !isHandled('jobs.finished')) return
  throw new JobError(
    'invalid-argument',
    `invalid personEvents: the machine has no event ${missing}; list those that mean a person has spoken, or give [] if none does`,
  )
}
