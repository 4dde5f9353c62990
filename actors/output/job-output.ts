import type { Clock } from '../../machines/contract/options.js'
import type { OutputLog, OutputText } from '../../machines/contract/output.js'
import type { JobHooks } from '../../machines/contract/producer.js'
import type { StoredJob } from '../../machines/contract/store.js'
import { describe } from '../../machines/validation.js'
import { callSafely, type Warn } from '../call-safely.js'
import { now } from '../timer.js'
import { createOutputLog } from './output-log.js'
import { byteLength, lineFeed } from './utf8.js'
import { WriteTimes } from './write-times.js'

/** A job's output as the registry serves it: one log for every reader, and the one cursor that `read` moves. */
export interface JobOutput {
  /** The log, brought up to date. */
  readonly log: OutputLog
  /** New output arrives only when it is asked for. */
  readonly isPolled: boolean
  readonly stored: Pick<StoredJob, 'cursor' | 'outputBytes' | 'output'>
  read(maxBytes: number): OutputText
  writtenAt(offset: number): number | undefined
  end(): void
  markReported(): void
  release(): void
}

export class StreamedOutput implements JobOutput {
  readonly #log: OutputLog
  #cursor: number
  #times: WriteTimes | undefined
  #poll: (() => void) | undefined

  constructor(log = createOutputLog(), cursor = 0) {
    this.#log = log
    this.#cursor = cursor
  }

  /** Connects live work: notes when it writes, passes on the log's warnings, and polls `readOutput` if it has that. */
  follow(hooks: Pick<JobHooks, 'readOutput'>, clock: Clock, warn: Warn): this {
    const log = this.#log
    // Nobody knows when text from `readOutput` was written, so it gets no times.
    const times = (this.#times = hooks.readOutput ? undefined : new WriteTimes(log.size))
    log.watch((warning) => {
      times?.note(log.size, now(clock))
      if (warning) warn(warning)
    })
    // A microtask later, when the job has been registered.
    if (log.warning) void Promise.resolve(log.warning).then(warn)
    if (!hooks.readOutput) return this
    const poll = pollerFor(log, () => hooks.readOutput!())
    this.#poll = () => callSafely(warn, 'readOutput', poll)
    return this
  }

  get log(): OutputLog {
    this.#poll?.()
    return this.#log
  }

  get isPolled(): boolean {
    return this.#poll !== undefined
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

  writtenAt(offset: number): number | undefined {
    return this.#times?.of(offset)
  }

  markReported(): void {
    this.#log.markReported?.()
  }

  end(): void {
    this.log.end()
    this.#poll = undefined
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

  writtenAt(): undefined {}

  markReported(): void {}

  end(): void {}

  release(): void {
    this.#log?.release()
  }
}

const emptyLog = endedLog('')

export function logOf(output: JobOutput | undefined): OutputLog {
  return output?.log ?? emptyLog
}

/** Copies `readOutput` to the log. A failure is written there too, for every reader, but only once if it repeats. */
function pollerFor(log: OutputLog, readOutput: () => string): () => void {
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
