// Writes the output of this host's jobs to the state folder.
import type { KeptOutput, OutputLog } from '../../../actors/index.js'
import { currentOutputIn } from '../../disk/output-files.js'
import { flush, Mirror } from '../../disk/output-mirror.js'
import { attempt } from '../../flow/attempt.js'
import { spillInto } from '../../producers/shell/spill.js'
import type { LogBound } from './log-bound.js'

const smallestStepBytes = 16 * 1024

/** It lasts until its job has finished, and the folder has all of the output and the database its size. */
interface Writing {
  readonly id: string
  readonly mirror: Mirror
  onFault: ((error: unknown) => void) | undefined
  unwatch(): void
  finished: boolean
  statedBytes: number
}

export class StoredLogs {
  readonly #writings = new Map<string, Writing>()

  constructor(
    readonly bound: LogBound,
    /** Once the folder has gone, its paths may be another host's. */
    readonly whyGone: () => string | undefined,
    readonly retryLater: () => void,
  ) {}

  keep(id: string, folder: string, source: OutputLog, onFault: (error: unknown) => void): void {
    const writing: Writing = {
      id,
      mirror: new Mirror(source, folder, this.whyGone),
      onFault,
      unwatch: source.watch(() => this.#write(writing)),
      finished: false,
      statedBytes: 0,
    }
    this.#writings.set(id, writing)
    spillInto(source, writing.mirror)
    this.#write(writing)
  }

  /** For a job that has finished. */
  finish(id: string): void {
    const writing = this.#writings.get(id)
    if (!writing) return
    writing.finished = true
    this.#write(writing)
  }

  retry(): void {
    for (const writing of this.#writings.values()) this.#write(writing)
  }

  outputOf(folder: string): KeptOutput {
    const files = currentOutputIn(folder)
    const size = this.whyGone() ? 0 : (files.kept().at(-1)?.to ?? 0)
    const view = (): KeptOutput => {
      const reason = this.whyGone()
      if (!reason) return files
      return { kept: () => [], bytes: () => new Uint8Array(0), loss: { from: 0, to: size, reason } }
    }
    return {
      kept: () => view().kept(),
      bytes: (from, to) => view().bytes(from, to),
      get loss() {
        return view().loss
      },
    }
  }

  forget(id: string): void {
    this.#writings.get(id)?.unwatch()
    this.#writings.delete(id)
  }

  close(): void {
    for (const writing of this.#writings.values()) {
      attempt(() => this.#state(writing))
      this.forget(writing.id)
    }
    this.bound.close()
  }

  #write(writing: Writing): void {
    const { id, mirror, finished } = writing
    const gone = this.whyGone()
    if (gone) return warnOnce(writing, new Error(gone))
    mirror.catchUp()
    try {
      if (mirror.fault) throw mirror.fault
      // Each statement is a write to the database, so a live log's size is stated in steps.
      const stepBytes = Math.min(mirror.heldBytes / 8, this.bound.maxTotalBytes / 1024)
      const change = Math.abs(mirror.heldBytes - writing.statedBytes)
      if (finished || change >= Math.max(smallestStepBytes, stepBytes)) this.#state(writing)
      if (!finished) return
      this.forget(id)
      if (mirror.heldBytes > 0) flush(mirror.folder)
    } catch (error) {
      this.retryLater()
      warnOnce(writing, error)
    }
  }

  #state(writing: Writing): void {
    const { heldBytes } = writing.mirror
    if (heldBytes === writing.statedBytes) return
    this.bound.state(writing.id, heldBytes)
    writing.statedBytes = heldBytes
    this.bound.keep()
  }
}

function warnOnce(writing: Writing, error: unknown): void {
  const { onFault } = writing
  writing.onFault = undefined
  onFault?.(error)
}
