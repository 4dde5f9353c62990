import type { TerminalSize } from '../../machines/contract/job.js'
import { describe, rules, terminalSize } from '../../machines/validation.js'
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

/** The record takes the size only once the producer has. */
export function resize(job: JobRecord, size: TerminalSize): void {
  const { columns, rows } = checked('terminal size', size, terminalSize)
  const refusal = (why: string, options?: ErrorOptions) =>
    new JobError('input-refused', `job ${job.id} cannot be resized: ${why}`, options)
  const hooks = job.live?.hooks
  if (!hooks) throw refusal('it has already finished')
  if (!job.terminal) throw refusal('it has no terminal')
  if (!hooks.resize) throw refusal('its terminal has a fixed size')
  try {
    hooks.resize({ columns, rows })
  } catch (cause) {
    throw refusal(describe(cause), { cause })
  }
  job.terminal = { columns, rows }
  job.save()
  job.owner.refreshViews()
}
