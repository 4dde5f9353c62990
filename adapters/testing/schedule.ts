import type * as FastCheck from 'fast-check'
import type { Target } from './history.js'
import { faults, type Fault } from './tracing/resource.js'

/** Any generated schedule may have these. */
const commonSteps = {
  cancel: 'cancel it',
  read: 'read its output',
  tick: 'let pending promises run',
  pause: 'pause for 5 ms',
  longPause: 'pause for 30 ms',
  firstWait: 'pause until it waits for a timer, a request, a socket, a worker or a process',
  halfway: 'pause until it is halfway',
  nearEnd: 'pause until it is about to end',
  end: 'wait for it to end',
  cancelAtEnd: 'cancel it in the very tick in which it ends',
  dispose: 'dispose of its owner',
  input: 'send it input',
  closeInput: 'close its input',
} as const

const steps = {
  ...commonSteps,
  firstOutput: 'pause until it has written something',
  reachWait: 'pause until it waits for',
  cancelAtWait: 'cancel it, and keep that wait from ending if it is a timer',
  cancelBriefly: 'cancel it, and for a moment keep that wait from ending if it is a timer',
  holdWait: 'keep that timer from firing',
  leaveAlone: 'leave it alone for settleWithinMs',
  recover: 'wait for it to end, or to try again',
  restart: 'restart the host, which detaches it and re-attaches it',
  lateRestart: 'shut the host down, and start it again once the work has had time to end',
} as const

export type Step = keyof typeof steps

export interface Schedule {
  /** The owner's disposal begins before `run` has returned, so the job is cancelled as it is registered. */
  disposeDuringRun: boolean
  steps: Step[]
  /** The wait that `reachWait` pauses for. */
  target?: Target
  /** What is made to fail as it is opened. */
  fault?: { target: Target; how: Fault } | undefined
}

/**
 * Played before any generated schedule, the shortest first. A leak may spoil every later run, which ends shrinking,
 * so the first schedule to show one must be short already.
 */
export const fixedSchedules: Schedule[] = [
  plain('cancel'),
  plain('end'),
  plain('tick', 'cancel'),
  // Before the pauses, which on a busy machine may outlast the work, and would then take the blame for this.
  plain('end', 'cancel'),
  plain('firstWait', 'cancel'),
  plain('halfway', 'cancel'),
  plain('nearEnd', 'cancel'),
  plain('cancel', 'cancel'),
  plain('cancelAtEnd'),
  plain('dispose'),
  { disposeDuringRun: true, steps: [] },
  plain('halfway', 'cancel', 'cancel'),
  plain('halfway', 'read', 'cancel'),
  plain('halfway', 'read', 'end'),
]

/** For work that has an `input` hook. The registry passes input on until the job has ended, also while it stops. */
export const inputSchedules: Schedule[] = [
  plain('input', 'end'),
  plain('closeInput', 'end'),
  plain('input', 'cancel'),
  plain('cancel', 'input'),
  plain('closeInput', 'input', 'end'),
  plain('closeInput', 'closeInput', 'end'),
  plain('halfway', 'input', 'closeInput', 'end'),
  plain('halfway', 'cancel', 'tick', 'input'),
  plain('nearEnd', 'input', 'end'),
]

/** For work that has a `persistence` hook. Restarts are slow, so no generated schedule has one. */
export const restartSchedules: Schedule[] = [
  plain('restart', 'end'),
  plain('restart', 'cancel'),
  plain('firstOutput', 'restart', 'end'),
  plain('halfway', 'restart', 'end'),
  plain('restart', 'halfway', 'restart', 'end'),
  plain('lateRestart', 'end'),
]

export const isRestart = (step: Step): boolean => step === 'restart' || step === 'lateRestart'
export const isInput = (step: Step): boolean => step === 'input' || step === 'closeInput'

export function schedules(fc: typeof FastCheck): FastCheck.Arbitrary<Schedule> {
  const drawn = Object.keys(commonSteps) as Step[]
  return fc.record({
    disposeDuringRun: fc.nat(7).map((roll) => roll === 7),
    steps: fc.array(fc.constantFrom(...drawn), { maxLength: 6 }),
  })
}

const plainer: Partial<Record<Step, Step[]>> = {
  dispose: ['cancel'],
  cancelAtEnd: ['cancel', 'end'],
  lateRestart: ['restart'],
}

/** Each schedule that has one step fewer, or one plainer step. */
export function simplifications({ disposeDuringRun, steps: played }: Schedule): Schedule[] {
  const replace = (index: number, ...others: Step[]): Schedule => ({
    disposeDuringRun,
    steps: [...played.slice(0, index), ...others, ...played.slice(index + 1)],
  })
  // A trial cancels whatever is still running at its end, so without a lone cancel it would play the same.
  if (!disposeDuringRun && played.join() === 'cancel') return []
  return [
    ...(disposeDuringRun ? [plain(...played), plain('cancel', ...played)] : []),
    ...played.map((_, index) => replace(index)),
    ...played.flatMap((step, index) => (plainer[step] ?? []).map((other) => replace(index, other))),
  ]
}

export function inWords({ disposeDuringRun, steps: played, target, fault }: Schedule): string[] {
  const start = disposeDuringRun
    ? 'start the job, and dispose of its owner as run() returns'
    : 'start the job'
  const failure = fault ? [`this ${faults[fault.how].words}: ${fault.target.words}`] : []
  const rest = played.map((step) => (step === 'reachWait' ? `${steps[step]} ${target!.words}` : steps[step]))
  return [start, ...failure, ...rest].map((words, index) => `  ${index + 1}. ${words}`)
}

export function plain(...played: Step[]): Schedule {
  return { disposeDuringRun: false, steps: played }
}
