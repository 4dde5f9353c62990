import { chart } from './owner-setup.js'

const counting = {
  'job.ended': { actions: 'freeSlot', description: 'A slot is free.' },
  'foreground.ended': { actions: 'removeForegroundJob', description: 'A foreground job has gone.' },
  'owner.opened': { actions: 'addOwner', description: 'It has an owner below it to outlast.' },
  'owner.closed': { actions: 'removeOwner', description: 'An owner below it has gone.' },
} as const

const promiseSettled = { actions: 'removePromise', description: 'A promise settled.' } as const

const whileOpen = {
  ...counting,
  'job.promoted': {
    actions: ['removeForegroundJob', 'takeSlot'],
    description: 'Running work takes a slot, whether or not one is free.',
  },
  'promise.added': { actions: 'addPromise', description: 'Its teardown will await a promise.' },
  'promise.settled': promiseSettled,
  dispose: { target: 'draining', description: 'The owner ends for good.' },
  suspend: { target: 'suspending', description: 'The host is going, and has a store.' },
} as const

const whileEnding = {
  ...counting,
  // A promise that was given up on may settle after all.
  'promise.settled': { guard: 'awaitsPromises', ...promiseSettled },
  'promise.overdue': {
    guard: 'awaitsPromises',
    actions: ['forgetPromises', 'warnOfOrphan'],
    description: 'The promises are given up on.',
  },
} as const

/**
 * One handle of whoever starts jobs: whether it may start another, and when its teardown is over. A share runs this
 * chart too, below the owner that it was made from, and its jobs count in both.
 */
export const ownerMachine = chart.createMachine({
  id: 'owner',
  description: 'Admits its jobs, and outlasts them.',
  context: { limit: 0, slots: 0, foreground: 0, owners: 0, promises: 0 },
  entry: 'takeInput',
  initial: 'current',
  states: {
    current: {
      description: 'It may start jobs. A request that it cannot take is refused, and nothing queues.',
      tags: ['open', 'admitting'],
      on: {
        'request.background': { guard: 'hasFreeSlot', actions: 'takeSlot', description: 'Admitted.' },
        'request.foreground': {
          guard: 'isUnderTwiceTheLimit',
          actions: 'addForegroundJob',
          description: 'Admitted.',
        },
        'job.inherited': { actions: 'takeSlot', description: 'An earlier host or job left it live work.' },
        replace: { target: 'replaced', description: 'A later handle has taken its id.' },
        ...whileOpen,
      },
    },
    replaced: { description: 'It keeps its jobs, and starts no more.', tags: 'open', on: whileOpen },
    draining: {
      description: 'Its jobs are stopped and awaited, and their records go.',
      entry: ['reportJobs', 'startPromiseTimer', 'closeNotices', 'abortSignal', 'disposeShares', 'stopJobs'],
      on: whileEnding,
      always: {
        guard: 'isIdle',
        target: 'closed',
        actions: ['later', 'eraseStoredJobs', 'dropRecords', 'leave'],
        description: 'The last job has gone.',
      },
    },
    suspending: {
      description: 'Its jobs are interrupted or let go of, and their records stay for the next host.',
      entry: ['startPromiseTimer', 'closeNotices', 'abortSignal', 'suspendShares', 'shutDownJobs'],
      on: whileEnding,
      always: {
        guard: 'isIdle',
        target: 'closed',
        actions: ['later', 'dropRecords', 'leave'],
        description: 'The last job has gone, or goes on without this host.',
      },
    },
    closed: { type: 'final', description: 'Nothing of it is left in this host.' },
  },
})
