export type { DshJobsConfig } from './config.js'
export { XStateJobs as default } from './plugin.js'
