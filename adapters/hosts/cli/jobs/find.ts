import { findHosts, type Hosts } from '../../control/hosts.js'
import { ask, Refusal } from '../../control/route.js'
import type { JobsUpdate, JobView } from '../../control/wire.js'
import { say } from './print.js'
import { table, type Found } from './table.js'

/** A host that has just answered may yet freeze. */
export const patienceMs = 5000

/** The jobs of these hosts, oldest first. */
export async function jobsOf({ hosts, problems }: Hosts): Promise<Found[]> {
  const lists = await Promise.all(
    hosts.map(async (host) => {
      const update = await ask<JobsUpdate>(host.route, 'GET jobs', {
        signal: AbortSignal.timeout(patienceMs),
      }).catch(() => {
        problems.push(`the host with pid ${host.pid} has stopped answering, so its jobs are left out`)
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

/** One job, which is found again if it outlives its host. */
export class Target {
  #hosts: Hosts
  #found: Found
  /** Reading and typing may both find that the host has gone. */
  #search: Promise<void> | undefined

  constructor(hosts: Hosts, found: Found) {
    this.#hosts = hosts
    this.#found = found
  }

  /** As it was when it was found. */
  get job(): JobView {
    return this.#found.job
  }

  /** Asks as in `GET log&offset=0`, about this job. */
  async ask<Answer>(request: string, options?: { body?: string; signal?: AbortSignal }): Promise<Answer> {
    for (;;) {
      await this.#search
      options?.signal?.throwIfAborted()
      const { host, job } = this.#found
      try {
        const answer = await ask<Answer>(host.route, request.replace(/&|$/, `?job=${job.key}$&`), options)
        const { detached, job: its } = (answer ?? {}) as Partial<JobView> & { job?: JobView }
        if (!(detached ?? its?.detached)) return answer
      } catch (error) {
        if (error instanceof Refusal || options?.signal?.aborted || host.pid === undefined) throw error
      }
      if (host === this.#found.host) this.#search ??= this.#findAgain().then(() => (this.#search = undefined))
    }
  }

  close(): Promise<void> {
    return this.#hosts.close()
  }

  async #findAgain(): Promise<void> {
    const { host, job } = this.#found
    // A host lets go of its state folder a moment after it has let go of the job.
    for (let tries = job.ref.startsWith(`${host.pid}/`) ? 0 : 25; tries > 0; tries--) {
      await new Promise((resolve) => setTimeout(resolve, 200))
      await this.close()
      this.#hosts = await findHosts()
      const found = (await jobsOf(this.#hosts)).find((each) => each.job.ref === job.ref)
      if (found) return void (this.#found = found)
    }
    throw new Error(`the host of ${job.ref} has gone, and how the job ended is not known`)
  }
}

/** Acts on the one job that the reference names, and gives the exit code. */
export async function withJob(typed: string, act: (target: Target) => Promise<number>): Promise<number> {
  const hosts = await findHosts()
  const ref = typed.trim().toLowerCase()
  const matches = (await jobsOf(hosts)).filter(({ job }) =>
    [job.ref, job.id].some((name) => name.toLowerCase() === ref),
  )
  if (matches.length !== 1 || !ref.includes('/')) hosts.problems.forEach(say)
  if (matches.length !== 1) {
    await hosts.close()
    if (matches.length === 0) {
      const among = hosts.problems.length > 0 ? ' among the rest' : ''
      say(`there is no job ${JSON.stringify(typed)}${among}; see xstate-jobs ps --all`)
    } else {
      say(`${matches.length} jobs are called ${ref}; name one by its REF`)
      process.stderr.write(table(matches, process.stderr))
    }
    return 2
  }
  const target = new Target(hosts, matches[0]!)
  // Nothing else keeps this process up while it waits for a job in a state folder.
  const keepAlive = setInterval(() => {}, 60_000)
  try {
    return await act(target)
  } finally {
    clearInterval(keepAlive)
    await target.close()
  }
}
