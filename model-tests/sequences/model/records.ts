// What the model knows of a job, and who may ask. `host` is one registry's plain lists and flags.
import type { JobSnapshot } from 'xstate-jobs'
import type { Handle, Hooks, Host, Job, Owner } from './types.js'

export const finals = ['completed', 'killed', 'failed']
export const isFinal = (job: Job) => finals.includes(job.view.status)
export const isLive = (job: Job) => !isFinal(job) && !job.isDetached
export const isListed = (job: Job) => job.place !== undefined
export const byEnding = (a: Job, b: Job) => a.endPlace! - b.endPlace!
export const refusal = (code: string, message = '') => Object.assign(new Error(message), { code })

export const jobsOf = (host: Host, owner: Owner) => [...host.records].filter((job) => job.owner === owner)
export const ownerOf = (host: Host, handle: Handle | undefined) =>
  host.owners.find((owner) => owner.handle === handle)
export const isCurrent = (host: Host, owner: Owner) =>
  owner.parent || host.owners.findLast((other) => !other.parent && other.id === owner.id) === owner

export const noWork = (): Hooks => ({ cancel() {}, done: new Promise(() => {}) })

export function newJob(facts: Pick<Job, 'view' | 'owner'> & Partial<Job>): Job {
  return { hooks: noWork(), waiters: new Set(), steps: [], text: '', ...facts }
}

export const snapshot = ({ view, owner }: Job): JobSnapshot =>
  structuredClone({ ...view, ...(owner.parent && { parentId: owner.parent.view.id }) })

export function reaches(host: Host, handle: Handle | undefined, { owner }: Job) {
  if (owner.id === undefined) return true
  const caller = ownerOf(host, handle)
  if (!caller || caller.gone) return false
  return (
    caller === owner || (!caller.parent && !owner.parent && caller.id === owner.id && isCurrent(host, caller))
  )
}

export function find(host: Host, id: string, handle: Handle | undefined) {
  const job = [...host.records].find(({ view }) => view.id === id)
  if (!job) throw refusal('unknown-job', `unknown job ${id}`)
  if (!reaches(host, handle, job)) throw refusal('foreign-job', `job ${id} belongs to another session`)
  return job
}

/** Spends an id. A store has the job from then on. */
export function giveId(host: Host, job: Job, kind: string = job.view.kind) {
  host.numbers[kind] = (host.numbers[kind] ?? 0) + 1
  job.view.id = `${kind}-${host.numbers[kind]}`
  job.endsWithHost = Boolean(job.owner.parent) || kind !== job.view.kind
  host.stored?.add(job)
}

export function drop(host: Host, job: Job) {
  host.records.delete(job)
  if (job.endsWithHost) host.stored?.delete(job)
}

/** All the output so far. */
export function textOf(job: Job) {
  if (isLive(job) && job.hooks.readOutput) job.text += job.hooks.readOutput()
  return job.text
}

export function read(job: Job) {
  const text = textOf(job).slice(job.cursor)
  if (job.cursor !== undefined) job.cursor = job.text.length
  if (isFinal(job)) job.view.reported = true
  return { text, snapshot: snapshot(job) }
}

export async function wait({ clock }: Host, job: Job, timeoutMs: number, signal: AbortSignal) {
  const aborted = refusal('wait-aborted', 'wait aborted')
  const answer = () => ((job.view.reported ||= isFinal(job)), snapshot(job))
  if (!(timeoutMs > 0 && timeoutMs < Infinity)) throw refusal('invalid-argument', 'invalid wait timeout')
  if (!isLive(job)) return answer()
  if (signal.aborted) throw aborted
  return new Promise<JobSnapshot>((resolve, reject) => {
    const leave = (): void => (job.waiters.delete(release), clock.clearTimeout(timer))
    const release = (): void => (leave(), resolve(answer()))
    const timer = clock.setTimeout(release, timeoutMs)
    job.waiters.add(release)
    signal.addEventListener('abort', () => (leave(), reject(aborted)))
  })
}
