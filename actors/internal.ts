// What this package's own adapters need beyond index.ts. No user can import it.
export { createChild, sendToParent, stopActor } from './xstate/actor-tree.js'
export { detachFromParent, parentOf } from './xstate/unpublished.js'
