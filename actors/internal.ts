// What this package's own adapters need beyond index.ts. No user can import it.
export { createChild, sendToParent, stopActor } from './xstate/actor-tree.js'
export {
  afterStart,
  detachFromParent,
  hasGeneratedId,
  machineOf,
  overrideMethods,
  parentOf,
  withoutBuiltInPrefix,
} from './xstate/unpublished.js'
