// A second handle of one owner, for a part of a host that may go before the rest.
import type { Owner } from '../../machines/contract/owner.js'
import { onRelease } from './changes.js'
import type { JobRecord, OwnerRecord } from './records.js'
import type { Runtime } from './runtime.js'
import { stopOrAbandon } from './stopping.js'

const shares = new WeakMap<Owner, (job: JobRecord) => void>()

export const isSpentShare = (handle: Owner): boolean => shares.has(handle) && handle.signal.aborted

/** For a job that has just started under this handle. */
export function addToShare(handle: Owner | undefined, job: JobRecord): void {
  if (handle) shares.get(handle)?.(job)
}

export function shareOf(runtime: Runtime, owner: OwnerRecord, whole: Owner, reason: string): Owner {
  const ending = new AbortController()
  const started = new WeakSet<JobRecord>()
  let gone: Promise<void> | undefined

  const end = (job: JobRecord) =>
    new Promise<void>((resolve) => {
      if (!job.live) return resolve()
      const leave = onRelease(job, () => (leave(), resolve()))
      // An owner's own teardown deals with its jobs, and may leave them running for the next host.
      if (owner.isOpen) stopOrAbandon(runtime, job, 'interrupt', reason)
    })
  const dispose = (): Promise<void> => {
    whole.signal.removeEventListener('abort', follow)
    ending.abort(new DOMException(reason, 'AbortError'))
    return (gone ??= Promise.all([...owner.jobs].filter((job) => started.has(job)).map(end)).then(() => {}))
  }
  const follow = () => void dispose()

  const { id, awaitOnDispose } = whole
  const share = Object.freeze({
    id,
    signal: ending.signal,
    awaitOnDispose,
    dispose,
    [Symbol.asyncDispose]: dispose,
  })
  runtime.handles.set(share, owner)
  // The share may have been disposed of during the job's `run`.
  shares.set(share, (job) => (ending.signal.aborted ? void end(job) : started.add(job)))
  if (whole.signal.aborted) follow()
  else whole.signal.addEventListener('abort', follow)
  return share
}
