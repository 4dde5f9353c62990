import { silenceOf, type Hosts } from '../../control/hosts.js'
import { ask } from '../../control/route.js'
import type { JobsUpdate, JobView } from '../../control/wire.js'
import type { Found } from './table.js'

/** A host that has just answered may yet freeze. */
export const patienceMs = 5000

/** The jobs of these hosts, oldest first. */
export async function jobsOf({ hosts, problems }: Hosts): Promise<Found[]> {
  const lists = await Promise.all(
    hosts.map(async (host) => {
      const update = await ask<JobsUpdate>(host.route, 'GET jobs', {
        signal: AbortSignal.timeout(patienceMs),
      }).catch(() => {
        problems.push(silenceOf(host.pid))
      })
      const jobs = (update?.jobs ?? []).filter(({ detached }) => !detached)
      return toldApart(jobs).map((job) => ({ host, job }))
    }),
  )
  // A host that is ending may still show a job that its state folder shows too. The folder comes later.
  const isStored = ({ host, job }: Found) => !job.ref.startsWith(`${host.pid}/`)
  const once = new Map(lists.flat().map((found) => [isStored(found) ? found.job.ref : found, found]))
  return [...once.values()].sort((one, other) => one.job.startedAt - other.job.startedAt)
}

/** Two registries in one program can each have a `bash-1`. A stored job that is opened twice is still one job. */
function toldApart(jobs: JobView[]): JobView[] {
  const firsts = new Map(jobs.toReversed().map((job) => [job.ref, job]))
  return jobs.map((job) => {
    const first = firsts.get(job.ref)!
    const isSame = first === job || (first.finishedAt !== undefined && first.startedAt === job.startedAt)
    return isSame ? job : { ...job, ref: `${job.ref}.${job.key}` }
  })
}
