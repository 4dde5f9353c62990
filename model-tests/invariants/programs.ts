// Programs as plain data, so that a counterexample prints in full.
import fc from 'fast-check'
import { scenes } from './scenes.js'

/** How often each command is chosen. `commands.ts` says what they do. */
const weights = {
  start: 24,
  runInForeground: 8,
  leaveRunning: 5,
  end: 20,
  write: 6,
  kill: 5,
  interrupt: 6,
  collect: 4,
  wait: 3,
  abort: 1,
  watch: 6,
  look: 3,
  sendToJob: 6,
  createOwner: 2,
  shareOwner: 7,
  awaitOnDispose: 3,
  disposeOwner: 5,
  disposeOwnJobs: 1,
  createScope: 1,
  listen: 4,
  undo: 1,
  openNotices: 3,
  useNotices: 4,
  settlePromise: 4,
  dispose: 1,
}

export interface Command {
  type: keyof typeof weights
  /** Counts back from the newest job, handle, notices or promise. */
  target: number
  /** Chooses among the ways to carry the command out. */
  variant: number
  /** What the command's listener, `wake` or `run` does in its turn. */
  inside?: Command[]
  work?: WorkPlan
}

/** Its commands are given with no promise callback between them. Then time passes. */
export interface Tick {
  commands: Command[]
  ms: number
}

export interface WorkPlan {
  timeoutMs: number | undefined
  stopTimeoutMs: number | undefined
  persist: boolean
  hasOwnJobs: boolean
  runThrows: boolean
  cancel: 'ignores' | 'obeys' | 'throws'
  insideCancel: Command[]
}

const { constantFrom: anyOf } = fc
const record = <Value>(fields: { [Key in keyof Value]: fc.Arbitrary<Value[Key]> }) =>
  fc.record(fields, { noNullPrototype: true }) as fc.Arbitrary<Value>
const oneIn = (times: number) => fc.nat(times - 1).map((drawn) => drawn === times - 1)

function commandsAt(depth: number, only = Object.keys(weights) as Command['type'][]): fc.Arbitrary<Command> {
  const inside = depth === 0 ? fc.constant<Command[]>([]) : fc.array(commandsAt(depth - 1), { maxLength: 3 })
  const sometimesInside = fc.oneof(fc.constant<Command[]>([]), inside)
  const work = record<WorkPlan>({
    timeoutMs: anyOf(undefined, undefined, undefined, 20),
    stopTimeoutMs: anyOf(undefined, undefined, 10, 200),
    persist: oneIn(5),
    hasOwnJobs: oneIn(3),
    runThrows: oneIn(15),
    cancel: anyOf('ignores', 'ignores', 'obeys', 'obeys', 'throws'),
    insideCancel: sometimesInside,
  })
  const starting = { work, inside: sometimesInside }
  const extras: Partial<Record<Command['type'], object>> = {
    start: starting,
    runInForeground: starting,
    leaveRunning: starting,
    listen: { inside },
    openNotices: { inside },
  }
  const common = { target: anyOf(0, 0, 0, 1, 1, 2, 3, 5), variant: fc.noBias(fc.nat(59)) }
  return fc.oneof(
    ...only.map((type) => ({
      weight: weights[type],
      arbitrary: record<Command>({ type: fc.constant(type), ...common, ...extras[type] }),
    })),
  )
}

const tick = record<Tick>({
  commands: fc.array(commandsAt(2), { minLength: 1, maxLength: 4 }),
  ms: anyOf(0, 0, 0, 0, 5, 25, 25, 60, 250),
})

const host = record({
  /** These come between the two listeners whose orders are compared. */
  opening: fc.array(commandsAt(2, ['listen', 'openNotices']), { maxLength: 4 }),
  ticks: fc
    .array(
      fc.oneof(
        { weight: 7, arbitrary: tick.map((one) => [one]) },
        { weight: 1, arbitrary: anyOf(...scenes) },
      ),
      { maxLength: 16, size: 'max' },
    )
    .map((parts) => parts.flat()),
})

export const programs = record({
  maxConcurrentJobsPerOwner: anyOf(1, 3, 10),
  maxFinishedJobsPerOwner: anyOf(0, 1, 1, 2, 1000),
  hasStore: fc.boolean(),
  /** Each host is shut down before the next one opens its store. */
  hosts: fc.array(host, { minLength: 1, maxLength: 2 }),
})

export type Program = typeof programs extends fc.Arbitrary<infer Value> ? Value : never
