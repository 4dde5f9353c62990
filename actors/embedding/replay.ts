// A restored machine may take up several jobs that have already ended. It hears of them one by one, in the order in which
// they ended, so that it takes the same path as before.
import type { AnyActorRef } from 'xstate'
import type { JobRecord } from '../state/records.js'

interface Ending {
  job: JobRecord
  /** Resolves once its matched lines have been told. */
  isTold: Promise<unknown> | undefined
  deliver(this: void): void
}

const queues = new WeakMap<AnyActorRef['system'], Ending[]>()

/** An ending that is no news waits for its turn, and so does any that comes while others wait. */
export function deliverInOrder({ system }: AnyActorRef, ending: Ending, hadEnded: boolean): void {
  const queue = queues.get(system)
  if (queue) queue.push(ending)
  else if (hadEnded) void replay(system, [ending])
  else if (ending.isTold) void ending.isTold.then(ending.deliver)
  else ending.deliver()
}

async function replay(system: AnyActorRef['system'], queue: Ending[]): Promise<void> {
  queues.set(system, queue)
  while (queue.length > 0) {
    // In this time the machine reacts to what it was last told, and the invocations that follow take up their jobs.
    await new Promise((resolve) => setTimeout(resolve))
    const untold = queue.filter(({ isTold }) => isTold !== undefined)
    for (const ending of untold) {
      await ending.isTold
      ending.isTold = undefined
    }
    if (untold.length === 0) queue.sort(inOrder).shift()!.deliver()
  }
  queues.delete(system)
}

/** A job that was killed comes last. It may have been killed because the machine left its state, as it now will again. */
function inOrder({ job: one }: Ending, { job: other }: Ending): number {
  const isKilled = (job: JobRecord) => Number(job.status === 'killed')
  return isKilled(one) - isKilled(other) || one.state.finishedAt! - other.state.finishedAt!
}
