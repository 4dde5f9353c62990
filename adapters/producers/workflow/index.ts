export type { WorkflowEvent } from './events.js'
export { ralphJob, type RalphJobOptions } from './ralph-job.js'
export { workflowJob, type WorkflowJobOptions } from './workflow-job.js'
