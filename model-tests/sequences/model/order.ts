// The order of things, when a callback calls the registry in the middle of another call.
import type { JobChange } from 'xstate-jobs'
import { isListed } from './records.js'
import { isInForce, serving } from './scopes.js'
import type { Host, Job, Owner, Role, Step } from './types.js'

/** What happens to one job or owner happens in order, so a call from one step first finishes the earlier steps. */
export function inOrder({ steps }: Job | Owner, ...more: Step[]): void {
  steps.push(...more)
  while (steps.length > 0) steps.shift()!()
}

/** An announcement that a listener causes waits until the earlier ones are over. */
export function announce(host: Host, type: JobChange['type'], job: Job, ...afterwards: Step[]): void {
  if (!isListed(job)) return
  const roles: Role[] = type === 'ended' ? ['changed', 'done'] : ['changed']
  const entries = roles.flatMap((role) => serving(job.owner.scope, role))
  const tell = (listen: Step) => {
    try {
      void Promise.resolve(listen()).catch(host.warn)
    } catch {
      host.warn()
    }
  }
  const turn = () => {
    for (const entry of entries) if (isInForce(entry)) tell(() => entry.listener?.(type, job))
    for (const step of afterwards) step()
  }
  if (host.announcements.push(turn) > 1) return
  for (; host.announcements.length > 0; host.announcements.shift()) host.announcements[0]!()
}
