import type { Arbitrary } from 'fast-check'
import type { JobStart, JobStore, Owner } from '../../actors/index.js'
import { callable, limit, passing, whole, withMethod } from '../options/fields.js'
import { optional, schemaOf } from '../options/schema.js'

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

export const checkOptions = schemaOf<ProducerCheck<unknown>>({
  create: passing('a function that returns a JobStart', (value) => typeof value === 'function'),
  ...optional({
    isReleased: callable,
    openStore: callable,
    settleWithinMs: passing('a positive number', (ms) => typeof ms === 'number' && ms > 0 && ms < 2 ** 31),
    input: withMethod('generate', 'a fast-check arbitrary'),
    expectedOutput: passing('a string or a function', (value) =>
      ['string', 'function'].includes(typeof value),
    ),
    seed: whole('an integer', Number.MIN_SAFE_INTEGER),
    numRuns: limit,
  }),
}).check
