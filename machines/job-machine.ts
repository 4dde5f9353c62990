import type { TerminalStatus } from './contract/job.js'
import { chart } from './job-setup.js'

// `tellOwner` is late because a listener may open a model turn, which must find everything else in place.
const settlement = ['commit', 'freeSlot', 'releaseWaits', 'announceEnd', 'tellOwner', 'retain'] as const

const ending = (status: TerminalStatus, description: string) =>
  [
    {
      guard: 'hasOwnJobs',
      target: 'stopping',
      actions: 'holdEnding',
      description: 'Its own jobs end first.',
    },
    { target: status, actions: ['recordEnding', ...settlement], description },
  ] as const

const givingUp = (description: string, ...first: 'endOwnJobs'[]) =>
  ({
    target: 'failed',
    actions: ['recordEnding', ...first, ...settlement, 'warnOfOrphan'],
    description,
  }) as const

// Shared by the two live states rather than put on the root, where a finished job would still match them.
const whileLive = {
  'work.completed': ending('completed', 'The work ran to its end.'),
  'work.killed': ending('killed', 'The work stopped as asked.'),
  'work.failed': ending('failed', 'The work broke down.'),
} as const

const ownerClosed = { actions: 'discountOwner', description: 'Some of its own jobs have gone.' } as const

/** One job's lifecycle. Final states take no events, which is why the first outcome wins. */
export const jobMachine = chart.createMachine({
  id: 'job',
  description: 'One piece of work. The first outcome wins.',
  context: ({ input }) => input ?? {},
  initial: 'running',
  states: {
    running: {
      description: 'The work is under way.',
      entry: ['startDeadline', 'announceStart'],
      exit: 'clearTimer',
      on: {
        stop: { target: 'stopping', actions: 'noteInterruption', description: 'The work was asked to stop.' },
        deadline: { actions: 'interruptForDeadline', description: 'Its time is up.' },
        promote: {
          actions: ['notePromotion', 'register', 'releaseWaits', 'announceStart'],
          description: 'It outlasted its call, and goes on in the background.',
        },
        'owner.opened': { actions: 'countOwner', description: 'It may have jobs of its own.' },
        'owner.closed': ownerClosed,
        'handed.over': { actions: 'noteHandover', description: 'Its ticket is stored.' },
        shutdown: [
          {
            guard: 'outlivesHost',
            actions: [
              'clearTimer',
              'detach',
              'endOwnJobs',
              'commit',
              'freeSlot',
              'releaseWaits',
              'announceDetach',
            ],
            description: 'It goes on without this host, so it stays running.',
          },
          { actions: 'interruptForShutdown', description: 'The next host tells the owner.' },
        ],
        abandon: givingUp('The work could not be asked to stop.', 'endOwnJobs'),
        ...whileLive,
      },
    },
    stopping: {
      description: 'The work, or a job of its own, is winding down. It may yet complete.',
      entry: ['startStopTimer', 'save', 'announceStop', 'endOwnJobs'],
      exit: 'clearTimer',
      on: {
        stop: { actions: ['noteInterruption', 'announceStop'], description: 'The work was asked again.' },
        'owner.closed': [
          {
            guard: 'heldBackTheEnding',
            actions: ['discountOwner', 'raiseEnding'],
            description: 'Now it can end.',
          },
          ownerClosed,
        ],
        overdue: givingUp('The work did not stop in time.'),
        abandon: givingUp('The work could not be asked again.'),
        ...whileLive,
      },
    },
    completed: { type: 'final', description: 'The work ended by itself, whatever its exit code.' },
    killed: { type: 'final', description: 'The work ended because it was asked to.' },
    failed: { type: 'final', description: 'The work broke down, or was given up on.' },
  },
})
