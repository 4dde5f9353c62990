// A job's actor lies below its owner, in its registry's system. A mirror shows it in the tree of the machine that
// started it too, which may be another system with another inspector.
import type { AnyActorLogic, AnyActorRef } from 'xstate'
import { jobMachine } from '../../machines/job-machine.js'
import { callSafely } from '../call-safely.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { ancestorsOf, createChild, stopActor } from '../xstate/actor-tree.js'
import { overrideMethods } from '../xstate/unpublished.js'

/** Gives `parent` a child with the job's id, chart and snapshots. It decides nothing, and ends with the job. */
export function mirrorJob({ settings }: Runtime, { live }: JobRecord, parent: AnyActorRef | undefined): void {
  if (!live || !parent || live.mirroredBelow?.includes(parent)) return
  const { actor } = live.chart
  // The jobs of a private registry are there already.
  if (ancestorsOf(actor).includes(parent)) return
  live.mirroredBelow = [...(live.mirroredBelow ?? []), parent]
  const current = () => actor.getSnapshot()
  const logic = overrideMethods<AnyActorLogic>(jobMachine, {
    getInitialSnapshot: current,
    transition: current,
  })
  const safely = (step: () => void) => callSafely(settings.warn, 'the inspector', step)
  safely(() => {
    const mirror = createChild(parent, actor.id, logic)
    actor.subscribe({
      next: () => safely(() => mirror.send({ type: 'job.changed' })),
      complete: () => safely(() => stopActor(mirror)),
    })
    mirror.start()
  })
}
