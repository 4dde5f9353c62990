import { setTimeout as delay } from 'node:timers/promises'
import { leftOut, type Hosts } from '../../control/hosts.js'
import { ask, Refusal } from '../../control/route.js'
import type { JobView } from '../../control/wire.js'
import { patienceMs } from './list.js'
import { say } from './print.js'
import { retryMs, search } from './search.js'
import { table, type Found } from './table.js'

/** One job, which is found again if it outlives its host. */
export class Target {
  #hosts: Hosts
  #found: Found
  /** Reading and typing may both find that the host has gone. */
  #search: Promise<void> | undefined
  #attendance: AbortController
  /** The host is not left, and so allowed to exit, before it has said whether it took this input. */
  #lastInput: Promise<unknown> | undefined

  constructor(hosts: Hosts, found: Found) {
    this.#hosts = hosts
    this.#found = found
    this.#attendance = attend(found)
  }

  /** As it was when it was found. */
  get job(): JobView {
    return this.#found.job
  }

  /** Asks as in `GET log&offset=0`, about this job. */
  async ask<Answer>(request: string, options?: { body?: string; signal?: AbortSignal }): Promise<Answer> {
    const isInput = request.startsWith('POST input')
    for (;;) {
      await this.#search
      options?.signal?.throwIfAborted()
      const { host, job } = this.#found
      try {
        const asked = ask<Answer>(host.route, request.replace(/&|$/, `?job=${job.key}$&`), options)
        if (isInput) this.#lastInput = asked
        const answer = await asked
        const { detached, job: its } = (answer ?? {}) as Partial<JobView> & { job?: JobView }
        if (!(detached ?? its?.detached)) return answer
      } catch (error) {
        if (error instanceof Refusal || options?.signal?.aborted || host.pid === undefined) throw error
        // Any other request does no harm if it arrives twice.
        if (isInput && !wasNeverSent(error)) {
          throw new Error(`the host of ${job.ref} was lost before it confirmed the input`, { cause: error })
        }
      }
      if (host === this.#found.host)
        this.#search ??= this.#findAgain(options?.signal).then(() => (this.#search = undefined))
    }
  }

  close(): Promise<void> {
    this.#attendance.abort()
    return this.#hosts.close()
  }

  /** The job is known to have existed, so this waits for as long as it still may. */
  async #findAgain(signal: AbortSignal | undefined): Promise<void> {
    const { host, job } = this.#found
    await Promise.allSettled([delay(retryMs), this.#lastInput])
    await this.close()
    // A foreground job gets another reference when it moves to the background.
    const matches = (each: Found) =>
      each.job.ref === job.ref || (each.host.pid === host.pid && each.job.key === job.key)
    const { hosts, found } = await search({ ref: job.ref, matches, signal })
    this.#hosts = hosts
    if (!found[0]) throw hostHasGone(job.ref)
    this.#found = found[0]
    this.#attendance = attend(found[0])
  }
}

/** Until this is aborted, a host that is ending stays to be asked. */
function attend({ host }: Found): AbortController {
  const attendance = new AbortController()
  if (host.pid !== undefined) ask(host.route, 'GET attend', { signal: attendance.signal }).catch(() => {})
  return attendance
}

const wasNeverSent = (error: unknown) => (error as NodeJS.ErrnoException).syscall === 'connect'

const hostHasGone = (ref: string) =>
  new Error(`the host of ${ref} has gone, and how the job ended is not known`)

/** A name means the jobs that have it and are live, or else the last to finish of each owner. */
function meantAmong(found: Found[]): Found[] {
  const live = found.filter(({ job }) => job.finishedAt === undefined)
  if (live.length > 0) return live
  const hasLater = ({ host, job }: Found) =>
    found.some(
      (other) =>
        other.host === host && other.job.owner.id === job.owner.id && other.job.finishedAt! > job.finishedAt!,
    )
  return found.filter((each) => !hasLater(each))
}

/** Acts on the one job that the reference names, and gives the exit code. */
export async function withJob(typed: string, act: (target: Target) => Promise<number>): Promise<number> {
  const ref = typed.trim().toLowerCase()
  const hasName = ({ job }: Found) => job.name?.toLowerCase() === ref
  const hasId = ({ job }: Found) => [job.ref, job.id].some((id) => id.toLowerCase() === ref)
  const matches = (each: Found) => hasId(each) || hasName(each)
  const { hosts, found: all } = await search({ ref, matches, patienceMs })
  const found = all.some(hasName) ? meantAmong(all) : all
  if (!ref.includes('/')) hosts.problems.map(leftOut).forEach(say)
  if (found.length !== 1) {
    await hosts.close()
    if (found.length > 1) {
      say(`${found.length} jobs are called ${ref}; name one by its REF`)
      process.stderr.write(table(found, process.stderr))
      return 2
    }
    const pid = /^(\d+)\//.exec(ref)?.[1]
    if (pid && !hosts.hosts.some(({ name }) => name === pid)) throw hostHasGone(ref)
    say(`there is no job ${JSON.stringify(typed)}; see xstate-jobs ps --all`)
    return 2
  }
  const target = new Target(hosts, found[0]!)
  // Nothing else keeps this process up while it waits for a job in a state folder.
  const keepAlive = setInterval(() => {}, 60_000)
  try {
    return await act(target)
  } finally {
    clearInterval(keepAlive)
    await target.close()
  }
}
