// Short runs of commands that chance seldom puts together. Programs have them among their random ticks.
import type { Command, Tick, WorkPlan } from './programs.js'

const slowToStop: WorkPlan = {
  timeoutMs: undefined,
  stopTimeoutMs: 200,
  persist: false,
  hasOwnJobs: false,
  runThrows: false,
  cancel: 'ignores',
  insideCancel: [],
}

const give = (type: Command['type'], more?: Partial<Command>): Command => ({
  type,
  target: 0,
  variant: 0,
  ...more,
})
const after = (ms: number, ...commands: Command[]): Tick => ({ commands, ms })

const owner = give('createOwner')
const share = give('shareOwner')
const start = give('start', { work: slowToStop })
const parent = (type: Command['type'], plan?: Partial<WorkPlan>) =>
  give(type, { work: { ...slowToStop, stopTimeoutMs: 10, hasOwnJobs: true, ...plan }, inside: [start] })

const sendFailure = give('sendToJob', { target: 1, variant: 4 })
const evictDuringWake = [
  after(25, owner, give('openNotices', { variant: 1 }), start, give('end')),
  after(0, start, give('end')),
]

export const scenes: Tick[][] = [
  // A parent has an outcome, or is given up on, promoted or detached, while its child is still live.
  [after(0, owner, parent('start'), give('end', { target: 1 })), after(25, sendFailure)],
  [after(25, owner, parent('start'), give('kill', { target: 1 })), after(0, give('end', { target: 1 }))],
  [after(5, owner, parent('runInForeground'))],
  [after(0, owner, parent('start', { persist: true }))],
  // A share goes, with a leftover or with a share of its own.
  [
    after(0, owner, share, start, give('leaveRunning', { work: slowToStop }), give('end', { target: 1 })),
    after(0, give('disposeOwner')),
  ],
  [after(0, owner, share, share, start, give('awaitOnDispose'), give('disposeOwner', { target: 1 }))],
  // A record may be dropped while a watch or a wake still needs it.
  [after(0, owner, start, give('watch'), give('write', { variant: 1 }))],
  [...evictDuringWake, after(0, give('settlePromise'))],
  [...evictDuringWake, after(0, give('settlePromise', { variant: 2 }))],
]
