// The producer of every job, and the handles that jobs are started with.
import { createOutputLog } from 'xstate-jobs'
import type { JobHooks, JobOutcome, JobStart, Owner, TerminalStatus } from 'xstate-jobs'
import type { Handle, Job } from './facts.js'
import type { Host } from './host.js'
import type { Command } from './programs.js'

export function declare(host: Host, handle: Handle | undefined, { work, inside = [] }: Command) {
  const job: Job = {
    label: `work ${++host.jobsMade}`,
    plan: work!,
    handle,
    offers: [],
    story: [],
    tellings: [],
  }
  const { timeoutMs, stopTimeoutMs, hasOwnJobs, runThrows } = job.plan
  const run: JobStart['run'] = (_stored, self) => {
    host.jobs.push(job)
    if (self) job.api = self.jobs
    if (self && hasOwnJobs) addHandle(host, { parentJob: job }, () => self.jobs.createOwner('inner'))
    host.perform(host, inside, 'run')
    if (runThrows) throw new Error('run threw on purpose')
    return beginWork(host, job)
  }
  const { label } = job
  return { job, start: { kind: 'bash', label, owner: handle?.owner, timeoutMs, stopTimeoutMs, run } as const }
}

export function beginWork(host: Host, job: Job): JobHooks {
  const { plan } = job
  const insideCancel = [...plan.insideCancel]
  const log = createOutputLog()
  let resolve: (outcome: JobOutcome) => void
  const end = (status: TerminalStatus) => {
    job.offers.push(status)
    resolve({ status, data: { from: job.label } })
  }
  const hooks: JobHooks = {
    log,
    done: new Promise((given) => (resolve = given)),
    cancel() {
      host.check(!job.firstOffers, 'a job that has an outcome is not cancelled', job)
      job.wasCancelled = true
      host.perform(host, insideCancel.splice(0), 'cancel')
      if (plan.cancel === 'throws') throw new Error('cancel threw on purpose')
      if (plan.cancel === 'obeys') end('killed')
    },
    input() {},
    terminal: { columns: 80, rows: 24 },
    resize() {},
    onSuccession: (start) => void (job.startSuccessor = start),
    persistence: plan.persist
      ? { ticket: { producer: 'test' }, commit() {}, detach: () => void (job.isDetached = true) }
      : undefined,
  }
  job.work = { hooks, log, end }
  return hooks
}

/** `adopted` are the stored jobs that come back to the handle, which happens before `open` returns. */
export function addHandle(host: Host, place: Partial<Handle>, open: () => Owner, adopted: Job[] = []): void {
  const handle: Handle = { ...place, droppedTold: 0, awaited: new Set() }
  for (const job of adopted) job.handle = handle
  const known = host.handles.length
  const owner = (handle.owner = open())
  // A listener may have made a later handle meanwhile.
  if (host.handles.length === known) handle.actor = host.latestOwnerActor
  host.handles.push(handle)
  const view = (handle.view = host.registry.view(owner))
  handle.lastViewed = view.getSnapshot()
  view.subscribe((list) => (handle.lastViewed = list))
}
