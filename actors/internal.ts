// What this package's own adapters need beyond index.ts. No user can import it.
export { createChild, sendToParent, stopActor } from './xstate/actor-tree.js'
export { shallowConfig } from './xstate/shallow-config.js'
export {
  afterUpdate,
  detachFromParent,
  hasGeneratedId,
  hideEndFromParent,
  machineOf,
  overrideMethods,
  parentOf,
  transitionsOf,
  withoutBuiltInPrefix,
  writtenNameOf,
} from './xstate/unpublished.js'
export { embeddedLogic, isPlainJson, type EmbeddedActor } from './embedding/embedded-logic.js'
export { ownersOfActors } from './embedding/from-owner.js'
export { lostResult } from './embedding/results.js'
export type { Session } from './embedding/session.js'
export { whenReady } from './reading/readiness.js'
export { internalsOf } from './registry-api.js'
export { inherit, storeAs } from './lifecycle/restore.js'
export { oweAgain } from './lifecycle/retention.js'
export { neverStartedOutcome } from '../machines/contract/job.js'
export { withoutErasedFrames } from './output/frames.js'
export { page, tail } from './output/excerpts.js'
export { piecesBefore, piecesFrom, type Piece } from './output/pieces.js'
export { logFromStore } from './output/stored-log.js'
export { logOfHeld } from './reading/hold.js'
export { linesMatching } from './reading/lines-matching.js'
export { compilePattern } from './output/line-scanner.js'
export { defaultMaxWakes } from '../machines/notices-machine.js'
