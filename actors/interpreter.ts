import type { Actor, AnyStateMachine, EventFromLogic, SnapshotFrom } from 'xstate'
import { describe } from '../machines/validation.js'
import type { Warn } from './contain.js'
import { namedBy } from './interpreted.js'
import { isActive } from './xstate-internals.js'

/** What each of a chart's effects does. `later` is the interpreter's own. */
export type Effects<Named, Subject extends unknown[]> = Record<
  Exclude<keyof Named, 'later'>,
  (...subject: Subject) => unknown
>

/** Sends an actor its events, and then carries out the effects that its chart named, in order. */
export class Interpreter<Machine extends AnyStateMachine> {
  readonly #named: string[] = []
  #behind: EventFromLogic<Machine>[] | undefined
  /** An event is on its way. Only an inspector or a subscriber can find this so. */
  isBusy = false

  constructor(
    readonly actor: Actor<Machine>,
    readonly perform: (effect: never) => unknown,
    readonly warn: Warn,
  ) {
    namedBy.set(actor, this.#named)
  }

  get state(): SnapshotFrom<Machine> {
    return this.actor.getSnapshot()
  }

  start(): void {
    this.run(this.take())
  }

  send(event: EventFromLogic<Machine>): void {
    this.run(this.take(event))
  }

  /** Makes the transition, or with no event starts the actor, and gives the effects for `run`. */
  take(event?: EventFromLogic<Machine>): string[] {
    // An inspector sees an event before the mailbox has it, so one that it causes would otherwise overtake that one.
    if (this.isBusy) (this.#behind ??= []).push(event!)
    else {
      this.isBusy = true
      do this.#deliver(event)
      while ((event = this.#behind?.shift()))
      this.isBusy = false
    }
    return this.#due()
  }

  /** By default, the effects of events that others have sent to the actor. */
  run(effects = this.#due()): void {
    for (let index = 0; index < effects.length; index++) {
      if (effects[index] === 'later')
        return void Promise.resolve(effects.slice(index + 1)).then((rest) => this.run(rest))
      this.perform(effects[index] as never)
    }
  }

  #deliver(event: EventFromLogic<Machine> | undefined): void {
    try {
      if (!event) this.actor.start()
      else if (isActive(this.actor)) this.actor.send(event)
    } catch (error) {
      // An embedded registry has its parent's inspector, which we had no chance to wrap.
      this.warn(`the inspector threw: ${describe(error)}`, error)
    }
  }

  /** What an event that came in the middle of another names is left to the outer call. */
  #due(): string[] {
    return this.isBusy ? [] : this.#named.splice(0)
  }
}
