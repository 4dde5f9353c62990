import type { Actor, AnyActorRef, AnyStateMachine, EventFromLogic, SnapshotFrom } from 'xstate'
import { describe } from '../../machines/validation.js'
import type { Warn } from '../call-safely.js'
import { isActive } from './actor-tree.js'

/** What each of a chart's effects does. `later` is the runner's own. */
export type Effects<Named, Subject extends unknown[]> = Record<
  Exclude<keyof Named, 'later'>,
  (...subject: Subject) => unknown
>

const runners = new WeakMap<AnyActorRef, { enqueue(effect: string): void }>()

/** The chart, with each of its effects as an action that hands its name to the actor's runner. */
export function withEffects<Machine extends AnyStateMachine>(chart: Machine, effects: object): Machine {
  const handOver = (name: string) => [
    name,
    ({ self }: { self: AnyActorRef }) => runners.get(self)?.enqueue(name),
  ]
  return chart.provide({
    actions: Object.fromEntries(Object.keys(effects).map(handOver)) as object,
  }) as Machine
}

/**
 * Carries out the effects that an actor's transitions name, in order, and never in the middle of a transition. After
 * `send`, that is before it returns. After an event that someone else sent to the actor, it is a microtask later.
 */
export class ChartRunner<Machine extends AnyStateMachine> {
  readonly #effects: string[] = []
  #eventsBehind: EventFromLogic<Machine>[] | undefined
  /** Only an inspector or a subscriber can find this true. */
  isInTransition = false

  constructor(
    readonly actor: Actor<Machine>,
    readonly perform: (effect: never) => unknown,
    readonly warn: Warn,
  ) {
    runners.set(actor, this)
  }

  get state(): SnapshotFrom<Machine> {
    return this.actor.getSnapshot()
  }

  start(): void {
    this.transition()
    this.runEffects()
  }

  send(event: EventFromLogic<Machine>): void {
    this.transition(event)
    this.runEffects()
  }

  /** Delivers the event, or with none starts the actor, and leaves the effects for `runEffects`. */
  transition(event?: EventFromLogic<Machine>): void {
    // An inspector sees an event before the actor has it, so one that the inspector causes would overtake that one.
    if (this.isInTransition) return void (this.#eventsBehind ??= []).push(event!)
    this.isInTransition = true
    do this.#deliver(event)
    while ((event = this.#eventsBehind?.shift()))
    this.isInTransition = false
  }

  /** An effect may lead to another `send`. That call first finishes the earlier effects, so none overtakes another. */
  runEffects(): void {
    if (this.isInTransition) return
    for (let effect; (effect = this.#effects.shift());) {
      if (effect !== 'later') this.perform(effect as never)
      else void Promise.resolve(this.#effects.splice(0)).then((rest) => this.#resume(rest))
    }
  }

  discardEffects(): void {
    this.#effects.length = 0
  }

  enqueue(effect: string): void {
    const isFirst = this.#effects.push(effect) === 1
    if (isFirst && !this.isInTransition) void Promise.resolve().then(() => this.runEffects())
  }

  #resume(effects: string[]): void {
    this.#effects.push(...effects)
    this.runEffects()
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
}
