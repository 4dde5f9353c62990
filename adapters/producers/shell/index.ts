export { exitCodeOf } from './exit-code.js'
export { shellJob } from '#shell-job'
export type { ShellJobOptions } from './options.js'
export type { Sandbox, SandboxOptions } from '../../sandbox/options.js'
