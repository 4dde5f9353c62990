import { setup } from 'xstate'
import { effect } from './effect.js'

export type Refusal = 'closed' | 'no-controller' | 'invalid-job' | 'stale-owner' | 'limit-reached'

export interface RegistryEvent {
  type: 'close' | 'owners.closed' | 'store.closed'
}

export const registryEffects = {
  /**
   * Sends every owner `dispose`, or `suspend` if there is a store, before it runs the effects of any, so that no
   * `cancel` finds one still open. It sends `owners.closed` when they all have.
   */
  endOwners: effect,
  /** Sends `store.closed` afterwards, so whoever hears that the registry is done can open the store again. */
  closeStore: effect,
}

/**
 * The registry's lifecycle. A start needs, in this order: the tag `admitting`, a controller that serves the owner, a
 * valid declaration, and the owner's own consent.
 */
export const registryMachine = setup({
  types: { events: {} as RegistryEvent, tags: {} as 'admitting' },
  actions: registryEffects,
}).createMachine({
  id: 'registry',
  description: 'Admits owners and jobs, and outlasts them.',
  initial: 'open',
  states: {
    open: {
      description: 'Owners can be made, and jobs started.',
      tags: 'admitting',
      on: { close: { target: 'draining', actions: 'endOwners', description: 'Disposal has begun.' } },
    },
    draining: {
      description: 'Everything new is refused, while the owners end.',
      on: {
        'owners.closed': { actions: 'closeStore', description: 'The last owner has gone.' },
        'store.closed': { target: 'closed', description: 'Nothing is held any more.' },
      },
    },
    closed: { type: 'final', description: 'No job or record is left.' },
  },
})
