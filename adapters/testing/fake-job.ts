import { createOutputLog, type JobOutcome, type JobStart, type Json } from '../../actors/index.js'
import { nextTurn } from './next-turn.js'
import { outcomeOf, type FakeEnding } from './results.js'

export interface FakeJobOptions<Data = Json> extends Partial<Omit<JobStart, 'run'>> {
  /** Leaves the job stopping until `settle` is called. By default a cancel settles it `killed`. */
  ignoresCancel?: boolean | undefined
  /** With `false` the job has no log, and reads as its outcome's `output`. */
  streams?: boolean | undefined
  /** Has the job end like this as soon as it starts. */
  ending?: FakeEnding<Data> | undefined
}

/** A declaration to start once, with the controls of its work. */
export interface FakeJob<Data = Json> extends JobStart<Data> {
  readonly started: boolean
  /** The reason of each cancel so far. */
  readonly cancels: readonly (string | undefined)[]
  readonly inputs: readonly { text: string; close: boolean }[]
  write(this: void, chunk: string | Uint8Array): void
  /** Ends the work, `completed` unless told otherwise. Resolves once the registry has announced it. */
  settle(this: void, outcome?: Partial<JobOutcome<Data>>): Promise<void>
  /** Settles as a command that exits with this code does. */
  exit(this: void, code: number): Promise<void>
}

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
