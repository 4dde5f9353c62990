import type { OutputLog } from '../../machines/contract/output.js'
import type { HeldJob } from '../../machines/contract/registry.js'
import { logOf } from '../output/job-output.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { nextChange } from './next-change.js'
import { peek, peekBytes } from './reads.js'

const records = new WeakMap<HeldJob, JobRecord>()

/** Carries out `jobs.hold()`: the job's output stays readable until `release`, even if its record is dropped. */
export function hold(runtime: Runtime, job: JobRecord): HeldJob {
  const held: HeldJob = {
    owner: job.owner.handle,
    starter: () => (job.starter ?? job.owner.maker)?.deref(),
    get: () => job.snapshot(),
    peek: (options) => peek(job, options),
    peekBytes: (options) => peekBytes(job, options),
    changed: (signal) => nextChange(runtime, job, signal),
    release: job.keepOutputReadable(),
  }
  records.set(held, job)
  return held
}

export function logOfHeld(held: HeldJob): OutputLog {
  return logOf(records.get(held)!.output)
}
