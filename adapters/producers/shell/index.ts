export { exitCodeOf } from './exit-code.js'
export { shellJob } from '#shell-job'
export type { CapturedData, ProgramJobOptions, ShellJobOptions } from './options.js'
export type { Sandbox, SandboxOptions } from '../../sandbox/options.js'
