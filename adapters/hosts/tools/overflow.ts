import {
  createJobRegistry,
  type JobKind,
  type JobOutcome,
  type JobRegistry,
  type OutputLog,
} from '../../../actors/index.js'

export const keptOutputs = 8

/**
 * Holds the output of the latest foreground calls whose answers could not. Such a call leaves no job, and running
 * it again may not be safe, so `job_output` pages it from here under an id of the form `output-N`.
 */
export class Overflow {
  #jobs: JobRegistry | undefined

  async keep(log: OutputLog | undefined, outcome: JobOutcome): Promise<{ jobs: JobRegistry; id: string }> {
    if (!this.#jobs) {
      this.#jobs = createJobRegistry({
        maxFinishedJobsPerOwner: keptOutputs,
        maxConcurrentJobsPerOwner: Number.MAX_SAFE_INTEGER,
        // The call's answer has the log's warning.
        onWarning() {},
      })
      this.#jobs.attachController('overflow')
    }
    const jobs = this.#jobs
    const run = () => ({ log, done: Promise.resolve(outcome), cancel() {} })
    const id = jobs.start({ kind: 'output' as JobKind, label: 'foreground output', run })
    await jobs.wait(id, 1000)
    return { jobs, id }
  }

  holderOf(id: string): JobRegistry | undefined {
    return this.#jobs?.list().some((job) => job.id === id) ? this.#jobs : undefined
  }

  async dispose(): Promise<void> {
    await this.#jobs?.dispose()
  }
}
