import type { JobId, JobRead, JobRegistry, Owner } from '../../../actors/index.js'

/**
 * A producer's `readOutput`. In dsh, what it throws goes to the caller of `read`. Our registry also calls it at the
 * ending and for the inspector, so a failure that is met there is kept for the next `read`.
 */
export class ProducerOutput {
  #fetched: string | undefined
  #failure: { error: unknown } | undefined

  constructor(readonly readOutput: () => string) {}

  get hasFailed(): boolean {
    return this.#failure !== undefined
  }

  /** The hook that the registry gets. It never throws. */
  readonly poll = (): string => {
    try {
      if (this.#fetched === undefined) this.fetch()
    } catch (error) {
      this.#failure = { error }
    }
    return this.take()
  }

  /** Asks the producer for its new text, unless a failure has yet to be thrown. */
  fetch(): void {
    const failure = this.#failure
    this.#failure = undefined
    if (failure) throw failure.error
    this.#fetched = this.readOutput() ?? ''
  }

  take(): string {
    const text = this.#fetched ?? ''
    this.#fetched = undefined
    return text
  }
}

/** The outputs of the live jobs, and of the finished ones whose last text could not be read. */
export class ProducerOutputs {
  readonly #byJob = new Map<JobId, ProducerOutput>()

  constructor(readonly registry: JobRegistry) {
    registry.onChange(({ type, snapshot: { id } }) => {
      if (type === 'removed' || (type === 'ended' && !this.#byJob.get(id)?.hasFailed)) this.#byJob.delete(id)
    })
  }

  add(id: JobId, output: ProducerOutput): void {
    this.#byJob.set(id, output)
  }

  /** The producer is asked first, so that a read that throws uses up no output and reports no ending. */
  read(id: JobId, caller: Owner | undefined): JobRead {
    const output = this.#byJob.get(id)
    if (!output) return this.registry.read(id, caller)
    // This refuses a caller who may not read the job.
    this.registry.get(id, caller)
    output.fetch()
    const read = this.registry.read(id, caller)
    // The registry no longer polls a job that has ended.
    return { ...read, text: read.text + output.take() }
  }
}
