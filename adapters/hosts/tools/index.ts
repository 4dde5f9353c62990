export { createJobTools, type JobTools, type JobToolsOptions } from './create-job-tools.js'
export { createDelegationTools, type DelegationOptions, type DelegationTools } from './delegation.js'
export type { InputAnswer } from './job-input.js'
export type { WaitAnswer } from './wait-answer.js'
export type { NoticeBatch } from './notice-text.js'
export type { OutputAnswer } from './output-answer.js'
export type { RunAnswer } from './run-job.js'
export type { Answer, CallOptions, JobTool } from './tool.js'
export {
  fromJobTools,
  toolsOf,
  type ActorTools,
  type FromJobToolsOptions,
  type JobToolsLogic,
  type JobToolsSnapshot,
} from './from-job-tools.js'
export type { JobToolsEvent } from './parent-notices.js'
