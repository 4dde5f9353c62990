import type { JobId } from '../../machines/contract/job.js'
import type { OutputLog, OutputText } from '../../machines/contract/output.js'
import type { JobHooks } from '../../machines/contract/producer.js'
import type { StoredJob } from '../../machines/contract/store.js'
import { describe } from '../../machines/validation.js'
import { contain, type Warn } from '../contain.js'
import { createOutputLog } from './output-log.js'
import { lineFeed } from './text-between.js'
import { byteLength } from './utf8.js'

/** A job's output as the registry serves it: one log for every reader, and the one cursor that `read` moves. */
export interface JobOutput {
  /** The log, brought up to date. */
  readonly log: OutputLog
  /** New output arrives only when it is asked for. */
  readonly isPolled: boolean
  readonly stored: Pick<StoredJob, 'cursor' | 'outputBytes' | 'output'>
  read(maxBytes: number): OutputText
  end(): void
  release(): void
}

export class StreamedOutput implements JobOutput {
  readonly #log: OutputLog
  #cursor: number
  #drain: (() => void) | undefined

  constructor(
    id: JobId,
    given: OutputLog | undefined,
    hooks: Pick<JobHooks, 'readOutput'>,
    warn: Warn,
    cursor = 0,
  ) {
    this.#cursor = cursor
    const log = (this.#log = given ?? createOutputLog())
    const report = (warning?: string) => warning && warn(`job ${id}: ${warning}`)
    log.watch(report)
    // Work that began in the foreground has had nobody to tell. Later, so that the job is there by then.
    if (log.warning) void Promise.resolve(log.warning).then(report)
    if (!hooks.readOutput) return
    const drain = draining(log, () => hooks.readOutput!())
    this.#drain = () => contain(warn, `job ${id}: readOutput`, drain)
  }

  get log(): OutputLog {
    this.#drain?.()
    return this.#log
  }

  get isPolled(): boolean {
    return this.#drain !== undefined
  }

  get stored() {
    return { cursor: this.#cursor, outputBytes: this.#log.size }
  }

  read(maxBytes: number): OutputText {
    const { log } = this
    const text = log.text(this.#cursor, maxBytes)
    this.#cursor = log.size
    return text
  }

  end(): void {
    this.log.end()
    this.#drain = undefined
  }

  release(): void {
    this.#log.release()
  }
}

/** The `output` of an outcome. It stays a string until a reader needs offsets. */
export class FinalOutput implements JobOutput {
  #log: OutputLog | undefined

  constructor(readonly text: string) {}

  get log(): OutputLog {
    return (this.#log ??= endedLog(this.text))
  }

  get isPolled(): boolean {
    return false
  }

  get stored() {
    return { output: this.text }
  }

  read(maxBytes: number): OutputText {
    return (this.#log ?? endedLog(this.text)).text(0, maxBytes)
  }

  end(): void {}

  release(): void {
    this.#log?.release()
  }
}

const emptyLog = endedLog('')

export function logOf(output: JobOutput | undefined): OutputLog {
  return output?.log ?? emptyLog
}

/** A failure goes into the log, where every reader finds it. One line stands for failures in a row. */
function draining(log: OutputLog, readOutput: () => string): () => void {
  let isFailing = false
  return () => {
    try {
      log.write(readOutput() ?? '')
      isFailing = false
    } catch (error) {
      const lineBreak = log.size === 0 || log.bytes(log.size - 1, log.size)[0] === lineFeed ? '' : '\n'
      if (!isFailing) log.write(`${lineBreak}[… reading the output failed: ${describe(error)} …]\n`)
      isFailing = true
      throw error
    }
  }
}

function endedLog(text: string): OutputLog {
  const log = createOutputLog({ memoryBytes: Math.max(1, byteLength(text)) })
  log.write(text)
  log.end()
  return log
}
