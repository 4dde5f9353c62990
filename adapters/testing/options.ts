import type { Arbitrary } from 'fast-check'
import type { JobStart, JobStore, Owner } from '../../actors/index.js'
import { callable, flag, limit, string, passing, whole, withMethod } from '../options/fields.js'
import { optional, schemaOf } from '../options/schema.js'
import type { ResourceKind } from './tracing/resource.js'

export interface OpenResource {
  kind: ResourceKind
  /** As a report gives it, such as `an interval of 500 ms`. */
  description: string
  /** The `file:line:column` that opened it, where Node can tell. */
  place: string | undefined
}

export interface ProducerCheck<Input = undefined> {
  /** A fresh declaration for each run. It is started for `owner`, whichever owner it names. */
  create(input: Input, context: { owner: Owner }): JobStart | Promise<JobStart>
  /** Exempts what the work opens and is meant to outlive it, such as a connection that jobs share. */
  staysOpen?(resource: OpenResource): boolean
  /** Whether the work has let go of what Node cannot see, such as a lock, a listener or a temporary file. */
  isReleased?(): boolean | Promise<boolean>
  /** Opens a store for each registry, which closes it. `persist` needs one, and restarts need the same one each time. */
  openStore?(): JobStore
  /** How soon after a cancel `done` must settle, and how long the work is given to end unasked. Default: 1 s. */
  settleWithinMs?: number | undefined
  /** A fast-check arbitrary for the producer's own input. */
  input?: Arbitrary<Input> | undefined
  /** All the output of a run that completes. Any other run must give a beginning of it. */
  expectedOutput?: string | ((input: Input) => string) | undefined
  /** For work that reads to the end of its input: what is sent, and closed, before the work is left to end. */
  inputText?: string | undefined
  /** The work need never complete. */
  expectsFailure?: boolean | undefined
  /** The work is meant to run to its end once it has begun, as a commit is. */
  ignoresCancel?: boolean | undefined
  /** Default: a new one each time. */
  seed?: number | undefined
  /** The number of generated schedules, which follow the fixed ones. Default: 30. */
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
