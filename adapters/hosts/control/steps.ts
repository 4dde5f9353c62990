import type { AnyMachineSnapshot, InspectionEvent } from 'xstate'
import { transitionsOf, writtenNameOf } from '../../../actors/internal.js'
import type { Step } from './wire.js'

/** Makes one step of all that XState reports between an event and the snapshot that follows it. */
export class StepRecorder {
  readonly #taken = new WeakMap<object, NonNullable<Step['taken']>>()

  /** Gives the step that this inspection event ends, if it ends one. */
  observe(inspection: InspectionEvent): Step | undefined {
    const actor = inspection.actorRef
    if (inspection.type === '@xstate.microstep') {
      for (const { source, target = [] } of transitionsOf(inspection)) {
        for (const { id } of target) this.#note(actor, source.id, id)
      }
    }
    if (inspection.type !== '@xstate.snapshot') return undefined
    const taken = this.#taken.get(actor)
    this.#taken.delete(actor)
    const { value } = inspection.snapshot as AnyMachineSnapshot
    return {
      event: writtenNameOf(inspection.event.type),
      state: value,
      at: Date.now(),
      ...(taken && { taken }),
    }
  }

  /** A machine may go round a loop many times in one step. */
  #note(actor: object, source: string, target: string): void {
    const taken = this.#taken.get(actor) ?? []
    if (taken.some(([from, to]) => from === source && to === target)) return
    this.#taken.set(actor, taken.concat([[source, target]]))
  }
}
