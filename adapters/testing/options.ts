import type { Arbitrary } from 'fast-check'
import { JobError, type JobStart, type JobStore, type Owner } from '../../actors/index.js'

export interface ProducerCheck<Input = undefined> {
  /** A fresh declaration for each run. It is started for `owner`, whichever owner it names. */
  create(input: Input, context: { owner: Owner }): JobStart | Promise<JobStart>
  /** Whether everything that the work opened is closed. Without it, leaks are not looked for. */
  isReleased?(): boolean | Promise<boolean>
  /** Opens a store for each run's registry, which closes it. Work that is declared with `persist` needs one. */
  openStore?(): JobStore
  /** How soon after a cancel `done` must settle, and how long the work is given to end unasked. Default: 1 s. */
  settleWithinMs?: number | undefined
  /** A fast-check arbitrary for the producer's own input. */
  input?: Arbitrary<Input> | undefined
  /** All the output of a run that completes. Any other run must give a beginning of it. */
  expectedOutput?: string | ((input: Input) => string) | undefined
  /** Default: a new one each time. */
  seed?: number | undefined
  /** The number of generated schedules, which follow the fixed ones. Default: 30. */
  numRuns?: number | undefined
}

export function checkOptions<Input>(check: ProducerCheck<Input>): void {
  const { settleWithinMs = 1, numRuns = 1, seed = 0, expectedOutput = '', input } = check ?? {}
  const problem =
    (typeof check?.create !== 'function' && 'create: expected a function that returns a JobStart') ||
    (!['undefined', 'function'].includes(typeof check.isReleased) && 'isReleased: expected a function') ||
    (!['undefined', 'function'].includes(typeof check.openStore) && 'openStore: expected a function') ||
    (!['string', 'function'].includes(typeof expectedOutput) &&
      'expectedOutput: expected a string or a function') ||
    (input !== undefined &&
      typeof input?.generate !== 'function' &&
      'input: expected a fast-check arbitrary') ||
    (!(settleWithinMs > 0 && settleWithinMs < 2 ** 31) && 'settleWithinMs: expected a positive number') ||
    (!(Number.isSafeInteger(numRuns) && numRuns > 0) && 'numRuns: expected a positive integer') ||
    (!Number.isSafeInteger(seed) && 'seed: expected an integer')
  if (problem) throw new JobError('invalid-argument', `invalid ${problem}`)
}
