import type { AsJson, Json } from '../machines/contract/job.js'
import type { JobOutcome } from '../machines/contract/producer.js'
import type { JobRegistry, JobStart } from '../machines/contract/registry.js'
import { describe, parseOutcome, rules } from '../machines/validation.js'
import { createJobRegistry } from './create-job-registry.js'
import { checked } from './job-error.js'
import { createOutputLog } from './output/output-log.js'

/** What the function of an `asyncJob` is given. */
export interface WorkContext {
  /** Aborts when the job is asked to stop. */
  signal: AbortSignal
  /** Adds to the job's output. */
  write(this: void, chunk: string | Uint8Array): void
  /** The registry, for starting jobs of its own. The owners that it creates end with this job. */
  readonly jobs: JobRegistry
}

/** A string is the output. An object may also give a `detail`, `data`, or a status other than `completed`. */
export type WorkResult<Data = Json> = string | Partial<JobOutcome<Data>> | void

/** The options of `asyncJob`. */
export interface AsyncJobOptions extends Omit<JobStart, 'run'> {
  /**
   * By default the job streams what it writes, and then its result. With `false` it reads as empty while it is
   * live and as its result afterwards, every time, and what it writes is discarded.
   */
  streams?: boolean | undefined
}

/**
 * Declares a job that runs an async function, which must release its resources before it returns or throws. A throw
 * fails the job. Once the signal has aborted, a throw or an empty return means `killed`, but a result still counts.
 */
export function asyncJob<Data = Json>(
  options: AsyncJobOptions,
  work: (context: WorkContext) => WorkResult<Data> | Promise<WorkResult<Data>>,
): JobStart<AsJson<Data>>
export function asyncJob(
  { streams = true, ...declaration }: AsyncJobOptions,
  work: (context: WorkContext) => WorkResult | Promise<WorkResult>,
): JobStart {
  checked('work', work, rules.function)
  const run: JobStart['run'] = (_stored, self) => {
    const controller = new AbortController()
    const { signal } = controller
    const log = streams ? createOutputLog() : undefined
    const killed = (): JobOutcome => ({ status: 'killed', detail: describe(signal.reason) })
    let ownRegistry: JobRegistry | undefined
    const context: WorkContext = {
      signal,
      write: log?.write ?? (() => {}),
      // `run` may be called with no registry behind it, as by a test or a wrapper.
      get jobs() {
        return self?.jobs ?? (ownRegistry ??= withController(createJobRegistry()))
      },
    }

    const finish = async (): Promise<JobOutcome> => {
      try {
        const result = await work(context)
        if ((result === undefined || result === null) && signal.aborted) return killed()
        const { output, ...outcome } = outcomeOf(result)
        if (!log) return { ...outcome, output }
        log.write(output ?? '')
        return outcome
      } catch (error) {
        return signal.aborted ? killed() : { status: 'failed', detail: describe(error), error }
      } finally {
        log?.end()
        if (ownRegistry) await ownRegistry.dispose()
      }
    }
    const cancel = (reason?: string): void =>
      controller.abort(new DOMException(reason || 'stopped on request', 'AbortError'))
    return { log, cancel, done: finish() }
  }
  return { ...declaration, run }
}

function withController(jobs: JobRegistry): JobRegistry {
  jobs.attachController('asyncJob')
  return jobs
}

const outcomeKeys = ['status', 'detail', 'output', 'data', 'error', 'finishedAt']

function outcomeOf(result: WorkResult): JobOutcome {
  if (typeof result === 'string') return { status: 'completed', output: result }
  const fields = result ?? {}
  // A Map, a Date or a Response has no keys of its own, and would pass for an empty result.
  const isRecord = Object.prototype.toString.call(fields) === '[object Object]'
  if (!isRecord || Object.keys(fields).some((key) => !outcomeKeys.includes(key))) {
    throw new TypeError(
      'the work must return a string, nothing, or { output, detail, data }; put a value in data',
    )
  }
  const outcome: JobOutcome = { ...fields, status: fields.status ?? 'completed' }
  parseOutcome(outcome)
  return outcome
}
