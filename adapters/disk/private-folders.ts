import { homedir } from 'node:os'
import { join } from 'node:path'

/** What this process keeps from every sandboxed command, such as its state folders. Each is an absolute path. */
export const privateFolders = new Set<string>()

/** For what the hosts of one user share. It depends only on HOME, which MCP clients pass on. */
export const userFolder = (): string => join(homedir(), '.xstate-jobs')
