import type { TerminalStatus } from './contract/job.js'
import { chart } from './job-setup.js'

// Listeners come last because one may open a model's turn, which must find everything else in place.
const settle = ['closeRecord', 'freeSlot', 'releaseWaits', 'announceEnd'] as const

/** Records the outcome. The job ends with it at once, unless it has jobs of its own to wait for. */
const endAs = (status: TerminalStatus, description: string, ...afterwards: 'warnOfOrphan'[]) =>
  [
    {
      guard: 'hasOwnJobs',
      target: '#job.stopping.finishing',
      actions: ['recordOutcome', ...afterwards],
      description: 'Its own jobs end first.',
    },
    { target: `#job.${status}`, actions: ['recordOutcome', ...settle, ...afterwards], description },
  ] as const

const outcomes = {
  'work.completed': endAs('completed', 'The work ran to its end, and succeeded.'),
  'work.unsuccessful': endAs('completed', 'The work ran to its end, with an exit code other than 0.'),
  'work.killed': endAs('killed', 'The work stopped as asked.'),
  'work.failed': endAs('failed', 'The work broke down.'),
  abandon: endAs('failed', 'The work could not be asked to stop.', 'warnOfOrphan'),
} as const

const finishAs = (status: TerminalStatus) =>
  ({
    guard: { type: 'isReadyToEndAs', params: status },
    target: `#job.${status}`,
    actions: ['recordEndTime', ...settle],
    description: 'The last of its own jobs has gone.',
  }) as const

const ownerClosed = { actions: 'removeOwner', description: 'Some of its own jobs have gone.' } as const

/** One job's lifecycle. No state that has an outcome takes another, which is why the first one wins. */
export const jobMachine = chart.createMachine({
  id: 'job',
  description: 'One piece of work. The first outcome wins.',
  context: {},
  entry: 'takeInput',
  initial: 'running',
  states: {
    running: {
      description: 'The work is under way.',
      entry: ['startDeadline', 'announceStart'],
      exit: 'clearTimer',
      initial: 'background',
      states: {
        foreground: {
          description: 'A call waits for it. It has no slot, lasting id, row in a list or notice.',
          on: {
            promote: {
              target: 'background',
              actions: ['recordPromotion', 'moveToBackground', 'releaseWaits', 'announceStart'],
              description: 'It has outlasted the call.',
            },
          },
        },
        background: {
          description: 'It has a slot and an id, and its owner will be told of its ending.',
          always: {
            guard: 'isInForeground',
            target: 'foreground',
            description: 'It was started for a call that waits.',
          },
          on: {
            shutdown: {
              guard: 'outlivesHost',
              target: 'detaching',
              description: 'A later host can find it.',
            },
          },
        },
        detaching: {
          description: 'Its own jobs cannot outlive the host, so they end first.',
          entry: 'endOwnJobs',
          always: { guard: 'hasNoOwnJobs', target: 'detached', description: 'None is left.' },
          on: {
            shutdown: { description: 'It is being let go of already, so it is not interrupted.' },
            'owner.opened': { description: 'Refused, because nothing would end that owner.' },
          },
        },
        detached: {
          description: 'The work goes on without this host.',
          entry: ['clearTimer', 'detach', 'closeRecord', 'freeSlot', 'releaseWaits', 'announceDetach'],
          on: { '*': { description: 'What happens to it now is for the next host to learn.' } },
        },
      },
      on: {
        stop: {
          target: 'stopping',
          actions: ['recordInterruption', 'cancelWork'],
          description: 'Someone has told the actor to stop.',
        },
        cancelled: {
          target: 'stopping',
          actions: 'recordInterruption',
          description: 'The work was asked to stop.',
        },
        deadline: { actions: 'interruptForDeadline', description: 'Its time is up.' },
        shutdown: { actions: 'interruptForShutdown', description: 'The next host will tell the owner.' },
        'owner.opened': { actions: 'addOwner', description: 'It may have jobs of its own.' },
        'owner.closed': ownerClosed,
        ...outcomes,
      },
    },
    stopping: {
      description: 'The work, or a job of its own, is winding down.',
      entry: ['save', 'announceStop', 'endOwnJobs'],
      initial: 'cancelling',
      states: {
        cancelling: {
          description: 'The work has been asked to stop. It may yet complete.',
          entry: 'startStopTimer',
          exit: 'clearTimer',
          on: {
            cancelled: {
              actions: ['recordInterruption', 'announceStop'],
              description: 'It was asked again.',
            },
            overdue: endAs('failed', 'The work did not stop in time.', 'warnOfOrphan'),
            ...outcomes,
          },
        },
        finishing: {
          description:
            'The outcome is final. It waits for its own jobs, each of which has its own time limit.',
          always: [finishAs('completed'), finishAs('killed'), finishAs('failed')],
        },
      },
      on: { 'owner.closed': ownerClosed },
    },
    completed: {
      type: 'final',
      description: 'The work ended by itself. `succeeded` in the context says how.',
    },
    killed: { type: 'final', description: 'The work ended because it was asked to.' },
    failed: { type: 'final', description: 'The work broke down, or was given up on.' },
  },
})
