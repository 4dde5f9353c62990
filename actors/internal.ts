// What this package's own adapters need beyond index.ts. No user can import it.
export { createChild, sendToParent, stopActor } from './xstate/actor-tree.js'
export {
  afterUpdate,
  detachFromParent,
  hasGeneratedId,
  machineOf,
  overrideMethods,
  parentOf,
  withoutBuiltInPrefix,
} from './xstate/unpublished.js'
export { embeddedLogic, isPlainJson, type EmbeddedActor } from './embedding/embedded-logic.js'
export { ownersOfActors } from './embedding/from-owner.js'
export { neverStartedOutcome } from '../machines/contract/job.js'
