import type * as FastCheck from 'fast-check'

const steps = {
  cancel: 'cancel it',
  read: 'read its output',
  tick: 'let pending promises run',
  pause: 'pause for 5 ms',
  longPause: 'pause for 30 ms',
  halfway: 'pause until it is halfway',
  nearEnd: 'pause until it is about to end',
  end: 'wait for it to end',
  cancelAtEnd: 'cancel it in the very tick in which it ends',
  dispose: 'dispose of its owner',
} as const

export type Step = keyof typeof steps

export interface Schedule {
  /** The owner's disposal begins before `run` has returned, so the job is cancelled as it is registered. */
  disposeDuringRun: boolean
  steps: Step[]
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

export function schedules(fc: typeof FastCheck): FastCheck.Arbitrary<Schedule> {
  return fc.record({
    disposeDuringRun: fc.nat(7).map((roll) => roll === 7),
    steps: fc.array(fc.constantFrom(...(Object.keys(steps) as Step[])), { maxLength: 6 }),
  })
}

const plainer: Partial<Record<Step, Step[]>> = { dispose: ['cancel'], cancelAtEnd: ['cancel', 'end'] }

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

export function inWords({ disposeDuringRun, steps: played }: Schedule): string[] {
  const start = disposeDuringRun
    ? 'start the job, and dispose of its owner as run() returns'
    : 'start the job'
  return [start, ...played.map((step) => steps[step])].map((words, index) => `  ${index + 1}. ${words}`)
}

function plain(...played: Step[]): Schedule {
  return { disposeDuringRun: false, steps: played }
}
