export { exitCodeOf } from './exit-code.js'
export { shellJob } from './shell-job.js'
export type { ShellJobOptions } from './options.js'
