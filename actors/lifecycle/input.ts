import { describe, rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import type { JobRecord } from '../state/records.js'

/** Passes text to the job's producer, or throws a `JobError` that says why the job does not take it. */
export function sendInput(job: JobRecord, text: string, close: boolean): void {
  checked('input text', text, rules.string)
  const refusal = (why: string, options?: ErrorOptions) =>
    new JobError('input-refused', `job ${job.id} does not accept input: ${why}`, options)
  const hooks = job.live?.hooks
  if (!hooks) throw refusal('it has already finished')
  const isCtrlC = text === '\u0003' && hooks.pressCtrlC !== undefined
  if (!hooks.input && !isCtrlC) {
    throw refusal('it was started with its input closed; start it again with input open')
  }
  try {
    if (isCtrlC) hooks.pressCtrlC!()
    if (!isCtrlC || close) hooks.input?.(isCtrlC ? '' : text, { close })
  } catch (cause) {
    throw refusal(describe(cause), { cause })
  }
}
