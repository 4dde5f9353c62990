import { setup } from 'xstate'

export type Refusal = 'closed' | 'no-controller' | 'invalid-job' | 'stale-owner' | 'limit-reached'

export interface RegistryContext {
  admitted: number
  refused: number
  /** The answer to the latest request, and from `draining` on to every request. */
  verdict?: 'admitted' | Refusal
}

/** All that admission depends on. The tables behind these facts are too large to copy through `assign`. */
export interface JobRequest {
  type: 'request'
  served: boolean
  valid: boolean
  ownerIsCurrent: boolean
  slotsUsed: number
  slotLimit: number
}

export type RegistryEvent = JobRequest | { type: 'close' } | { type: 'owner.released'; ownersLeft: number }

const chart = setup({
  types: { context: {} as RegistryContext, events: {} as RegistryEvent },
  guards: {
    noController: ({ event }) => event.type === 'request' && !event.served,
    invalidJob: ({ event }) => event.type === 'request' && !event.valid,
    staleOwner: ({ event }) => event.type === 'request' && !event.ownerIsCurrent,
    noFreeSlot: ({ event }) => event.type === 'request' && event.slotsUsed >= event.slotLimit,
    lastOwner: ({ event }) => event.type === 'owner.released' && event.ownersLeft === 0,
  },
})

const admit = chart.assign(({ context }) => ({ verdict: 'admitted', admitted: context.admitted + 1 }))

const refuse = (verdict: Refusal) =>
  chart.assign(({ context }) => ({ verdict, refused: context.refused + 1 }))

/** The registry's lifecycle. The order of the guards on `request` is the order of preflight. */
export const registryMachine = chart.createMachine({
  id: 'registry',
  description: 'Admits jobs and supervises them until it is closed.',
  context: { admitted: 0, refused: 0 },
  initial: 'open',
  states: {
    open: {
      description: 'Jobs may start. A request is admitted or refused at once; nothing queues.',
      on: {
        request: [
          {
            guard: 'noController',
            actions: refuse('no-controller'),
            description: 'Refused: nothing could collect or stop the job.',
          },
          {
            guard: 'invalidJob',
            actions: refuse('invalid-job'),
            description: 'Refused: the declaration is not valid.',
          },
          {
            guard: 'staleOwner',
            actions: refuse('stale-owner'),
            description: 'Refused: the owner was replaced or disposed of.',
          },
          {
            guard: 'noFreeSlot',
            actions: refuse('limit-reached'),
            description: "Refused: all of the owner's slots are taken.",
          },
          { actions: admit, description: 'Admitted.' },
        ],
        close: { target: 'draining', description: 'Disposal has begun.' },
      },
    },
    draining: {
      description: 'Every request is refused, while the live jobs are cancelled and awaited.',
      entry: chart.assign({ verdict: 'closed' }),
      on: {
        'owner.released': { guard: 'lastOwner', target: 'closed', description: 'The last job has gone.' },
      },
    },
    closed: { type: 'final', description: 'No job or record is left.' },
  },
})
