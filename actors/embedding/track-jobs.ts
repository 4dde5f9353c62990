import type { Actor, AnyActorLogic, AnyActorRef } from 'xstate'
import { isTerminal, type JobId, type JobSnapshot } from '../../machines/contract/job.js'
import type { Owner } from '../../machines/contract/owner.js'
import type { JobRegistry, JobStart } from '../../machines/contract/registry.js'
import { now } from '../timer.js'

/** A finished job and its output. Past 1 MiB, the output is the beginning and the end. */
export interface JobResult {
  snapshot: JobSnapshot
  output: string
}

export interface JobTracker {
  start(job: JobStart, onStarted: (snapshot: JobSnapshot) => void): void
  /** Takes up a job that a store brought back for this owner, and says whether there was one. */
  resume(job: JobSnapshot): boolean
  /** Gives the jobs whose endings will now never be delivered. */
  stop(): JobId[]
}

interface Recipient {
  ended(result: JobResult): void
  /** A shutdown has let go of the job, which goes on without this host. */
  detached(snapshot: JobSnapshot): void
}

/** Starts jobs on behalf of an actor, and delivers each one's ending to it exactly once. */
export function trackJobs(jobs: JobRegistry, owner: Owner, recipient: Recipient): JobTracker {
  const pending = new Set<JobId>()
  const deliverIfEnded = ({ id, status }: JobSnapshot): void => {
    if (!isTerminal(status) || !pending.delete(id)) return
    jobs.acknowledge(id, owner)
    const { text, snapshot } = jobs.peek(id, owner)
    recipient.ended({ snapshot, output: text })
  }
  // Not `onJobDone`, which falls silent when the registry closes and would leave a state waiting for ever.
  const unlisten = jobs.onChange(({ type, snapshot }) => {
    if (type === 'ended') deliverIfEnded(snapshot)
    else if (type === 'detached' && pending.delete(snapshot.id)) recipient.detached(snapshot)
  }, owner)
  const detach = jobs.attachController('xstate', owner)

  return {
    start(job, onStarted) {
      const declaration = { ...job, owner }
      // A copy loses a class's methods. Anything that is not a function is left for the registry to refuse.
      if (typeof job?.run === 'function') declaration.run = (...given) => job.run(...given)
      const id = jobs.start(declaration)
      pending.add(id)
      onStarted(jobs.get(id, owner))
      deliverIfEnded(jobs.get(id, owner))
    },
    resume({ id, startedAt }) {
      // Without a store, a job that is found belongs to the actor that this one was copied from.
      if (jobs.owners().some((other) => other !== owner && other.id === owner.id)) return false
      const isSame = (job: JobSnapshot) =>
        job.id === id && job.startedAt === startedAt && 'ownerSession' in job
      if (!jobs.list(owner).some(isSame)) return false
      pending.add(id)
      deliverIfEnded(jobs.get(id, owner))
      return true
    },
    stop() {
      unlisten()
      detach()
      const undelivered = [...pending]
      pending.clear()
      return undelivered
    },
  }
}

const processMark = Math.random().toString(36).slice(2, 10)

/** Unique, also across restarts. Two machines that shared an owner id would reach each other's jobs. */
export function ownerIdFor(actor: AnyActorRef): string {
  return `${actor.id} (${actor.sessionId} ${processMark})`
}

/** The ending of a job that was live in a persisted snapshot. Its work may not be safe to repeat. */
export function lostInRestore(job: JobSnapshot, actor: AnyActorRef): JobResult {
  const detail = 'lost when its machine was restored from a snapshot; it was not started again'
  const finishedAt = now((actor as Actor<AnyActorLogic>).clock)
  return { snapshot: { ...job, status: 'failed', detail, finishedAt, reported: true }, output: '' }
}
