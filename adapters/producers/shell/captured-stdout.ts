import type { JobOutcome } from '../../../actors/index.js'

/** Keeps a command's stdout for its `data`: all of it, or else the job fails. */
export class CapturedStdout {
  #pieces: Buffer[] = []
  #size = 0
  #isOpen = true

  constructor(
    readonly stop: (reason: string) => void,
    readonly maxBytes = 1024 ** 2,
  ) {}

  get #excess(): string | undefined {
    return this.#size > this.maxBytes ? `its stdout is over maxStdoutBytes (${this.maxBytes})` : undefined
  }

  write(bytes: Uint8Array): void {
    if (!this.#isOpen || this.#excess) return
    this.#size += bytes.length
    if (this.#excess) this.stop(this.#excess)
    else this.#pieces.push(Buffer.from(bytes))
  }

  /** What the command's leftovers print after this is no part of its result. */
  addTo(outcome: JobOutcome): JobOutcome {
    this.#isOpen = false
    const stdout = Buffer.concat(this.#pieces.splice(0)).toString()
    const excess = this.#excess
    if (!excess) return { ...outcome, data: { ...(outcome.data as object), stdout } }
    const { detail = excess } = outcome
    return {
      ...outcome,
      status: 'failed',
      detail: detail.startsWith(excess) ? detail : `${excess}; ${detail}`,
    }
  }
}
