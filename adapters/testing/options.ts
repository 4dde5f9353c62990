import type { Arbitrary } from 'fast-check'
import type { JobStart, JobStore, Owner } from '../../actors/index.js'
import { callable, flag, limit, string, passing, whole, withMethod } from '../options/fields.js'
import { optional, schemaOf } from '../options/schema.js'
import type { ResourceKind } from './tracing/resource.js'

/** Something that the work opened, as `staysOpen` receives it. */
export interface OpenResource {
  /** What sort of thing it is. */
  kind: ResourceKind
  /** The words that an error uses for it, such as `an interval of 500 ms`. */
  description: string
  /** The `file:line:column` that opened it, if Node can tell. */
  place: string | undefined
}

/** The options of `checkProducer`. Only `create` is required. */
export interface ProducerCheck<Input = undefined> {
  /**
   * Returns a new declaration for each run. The job is started for `owner`, whichever owner the declaration names.
   * What `create` itself opens is not watched.
   */
  create(input: Input, context: { owner: Owner }): JobStart | Promise<JobStart>
  /** Returns true for a resource that is meant to outlive the job, such as a connection that jobs share. */
  staysOpen?(resource: OpenResource): boolean
  /** Says whether the work has released what the check cannot see, such as a lock, a listener or a temporary file. */
  isReleased?(): boolean | Promise<boolean>
  /** Opens a store, which the check closes. A job with `persist` needs it. Open the same folder each time. */
  openStore?(): JobStore
  /** How soon `done` must settle after a cancel, and how long the work is given to end by itself. Default: 1,000. */
  settleWithinMs?: number | undefined
  /** A fast-check arbitrary. Each run passes one of its values to `create`. */
  input?: Arbitrary<Input> | undefined
  /** The whole output of a run that completes. The output of any other run must be a beginning of it. */
  expectedOutput?: string | ((input: Input) => string) | undefined
  /** Text for work that reads its input to the end. The check sends it and then closes the input. */
  inputText?: string | undefined
  /** Lets the check pass even if no run completes. Default: false. */
  expectsFailure?: boolean | undefined
  /** Says that the work is meant to run to its end once it has begun, as a commit is. Default: false. */
  ignoresCancel?: boolean | undefined
  /** Fixes the random schedules and inputs, but not the work's timing. Default: a new seed each time. */
  seed?: number | undefined
  /** How many random schedules to play after the fixed ones. Default: 30. */
  numRuns?: number | undefined
}

export const checkOptions = schemaOf<ProducerCheck<unknown>>({
  create: passing('a function that returns a JobStart', (value) => typeof value === 'function'),
  ...optional({
    staysOpen: callable,
    inputText: string,
    expectsFailure: flag,
    ignoresCancel: flag,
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
