import { createOutputLog, type JobOutcome, type JobStart, type Json } from '../../actors/index.js'
import { nextTurn } from './next-turn.js'
import { outcomeOf, type FakeEnding } from './results.js'

/** The options of `createFakeJob`. They include every field of a declaration except `run`. */
export interface FakeJobOptions<Data = Json> extends Partial<Omit<JobStart, 'run'>> {
  /** Keeps a cancelled job `stopping` until you call `settle`. By default a cancel ends it as `killed`. */
  ignoresCancel?: boolean | undefined
  /** With `false`, the job has no log, and a read gives the `output` of its outcome. Default: true. */
  streams?: boolean | undefined
  /** Makes the job end in this way as soon as it starts. */
  ending?: FakeEnding<Data> | undefined
}

/** A declaration that can be started once, with functions by which a test plays the part of the work. */
export interface FakeJob<Data = Json> extends JobStart<Data> {
  /** Whether the job has been started. */
  readonly started: boolean
  /** The reason of each cancel so far. */
  readonly cancels: readonly (string | undefined)[]
  /** Each input that the job has been sent. */
  readonly inputs: readonly { text: string; close: boolean }[]
  /** Adds a string or bytes to the job's output. */
  write(this: void, chunk: string | Uint8Array): void
  /** Ends the work, as `completed` by default. It resolves once the registry has announced the ending. */
  settle(this: void, outcome?: Partial<JobOutcome<Data>>): Promise<void>
  /** Ends the work like a command that exits with this code. */
  exit(this: void, code: number): Promise<void>
}

/** Makes a job that does no work. Your test decides what it prints, and when and how it ends. */
export function createFakeJob<Data = Json>({
  ignoresCancel,
  streams = true,
  ending,
  ...declaration
}: FakeJobOptions<NoInfer<Data>> = {}): FakeJob<Data> {
  const log = createOutputLog()
  const cancels: (string | undefined)[] = []
  const inputs: { text: string; close: boolean }[] = []
  let started = false
  let resolve!: (outcome: JobOutcome<Data>) => void
  const done = new Promise<JobOutcome<Data>>((resolver) => (resolve = resolver))
  const settle = (outcome: Partial<JobOutcome<Data>> = {}): Promise<void> => {
    log.end()
    resolve({ status: 'completed', ...outcome })
    return nextTurn()
  }

  return {
    kind: 'bash',
    label: 'fake job',
    ...declaration,
    run() {
      if (started) throw new Error('this fake job has been started already; create one for each start')
      started = true
      if (ending) {
        log.write(ending.output ?? '')
        void settle(outcomeOf(ending))
      }
      return {
        done,
        log: streams ? log : undefined,
        input: (text, { close }) => void inputs.push({ text, close }),
        cancel(reason) {
          cancels.push(reason)
          if (!ignoresCancel) void settle({ status: 'killed', detail: reason })
        },
      }
    },
    get started() {
      return started
    },
    cancels,
    inputs,
    write: log.write,
    settle,
    exit: (exitCode) => settle(outcomeOf({ exitCode })),
  }
}
