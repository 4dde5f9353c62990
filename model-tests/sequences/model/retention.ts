import { announce } from './order.js'
import { byEnding, drop, jobsOf } from './records.js'
import type { Host, Job } from './types.js'

export function retain(host: Host, job: Job): void {
  if (host.stored && host.closing) return
  job.counts = true
  const kept = jobsOf(host, job.owner).filter((other) => other.counts)
  if (kept.length <= host.limits.maxFinishedJobsPerOwner) return
  kept.sort(byEnding)
  const victim = kept.find((other) => other.view.reported) ?? kept[0]!
  if (!victim.view.reported) {
    job.owner.dropped++
    host.warn()
  }
  host.stored?.delete(victim)
  drop(host, victim)
  announce(host, 'removed', victim)
}
