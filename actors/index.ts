export { asyncJob, type AsyncJobOptions, type WorkContext, type WorkResult } from './async-job.js'
export { createJobRegistry } from './create-job-registry.js'
export { actorJob, type ActorJobOptions } from './embedding/actor-job.js'
export { fromJob, type FromJobOptions, type JobLogic } from './embedding/from-job.js'
export { fromJobs, type FromJobsOptions, type JobsLogic } from './embedding/from-jobs.js'
export { fromOwner, ownerOf, type OwnerLogic } from './embedding/from-owner.js'
export {
  fromRegistry,
  registryOf,
  type FromRegistryOptions,
  type RegistryLogic,
  type RegistryRef,
} from './embedding/from-registry.js'
export type {
  JobActorEvent,
  JobActorSnapshot,
  JobCommand,
  JobsActorSnapshot,
  OwnerCommand,
  OwnerEvent,
  OwnerInput,
  OwnerSnapshot,
} from './embedding/protocol.js'
export type { RegistrySource } from './embedding/registry-source.js'
export { JobFailedError, type JobResult } from './embedding/results.js'
export { waitForJobs } from './embedding/turns.js'
export { JobError, type JobErrorCode } from './job-error.js'
export type { ByteStore } from './output/head-and-tail.js'
export { createOutputLog, type OutputLogOptions } from './output/output-log.js'
export { succeeded } from '../machines/contract/job.js'
export { jobMachine } from '../machines/job-machine.js'
export { noticesMachine } from '../machines/notices-machine.js'
export { ownerMachine } from '../machines/owner-machine.js'
export { registryMachine } from '../machines/registry-machine.js'

export type {
  JobId,
  JobKind,
  JobKindMap,
  JobSnapshot,
  JobStatus,
  Json,
  TerminalSize,
  TerminalStatus,
} from '../machines/contract/job.js'
export type { Endings, NoticeOptions, Notices } from '../machines/contract/notices.js'
export type { Clock, ForegroundOptions, OwnerOptions, RegistryOptions } from '../machines/contract/options.js'
export type {
  ByteRange,
  FilterOptions,
  JobPeek,
  JobRead,
  JobSearch,
  JobWatch,
  MatchedLine,
  OutputLog,
  OutputPage,
  OutputText,
  Pattern,
  PeekOptions,
  Readiness,
  ReadOptions,
  ScanOptions,
  WatchOptions,
} from '../machines/contract/output.js'
export type {
  JobChange,
  JobDoneListener,
  JobScope,
  JobsChangedListener,
  Owner,
  Undo,
} from '../machines/contract/owner.js'
export type {
  JobHooks,
  JobOutcome,
  Persistence,
  StoredRun,
  Successor,
} from '../machines/contract/producer.js'
export type {
  ForegroundJob,
  HeldJob,
  JobRegistry,
  JobStart,
  JobsView,
  RunningJob,
  StopResult,
} from '../machines/contract/registry.js'
export type { JobStore, KeptOutput, PersistentProducer, StoredJob } from '../machines/contract/store.js'
