// The flags that a person gives to `setup`, made fit for a server that will start in any project.
import { mkdtempSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { isAbsolute, join, resolve } from 'node:path'
import type { Command } from 'commander'
import { isPassed } from '../../../credentials/withhold.js'
import { expandHome } from '../../../options/expand-home.js'
import { messageOf } from '../../../text/wording.js'
import { mcpSchema } from '../../mcp/serve-mcp.js'
import { delegationFrom } from '../mcp/delegation.js'
import type { McpFlags } from '../mcp/serve.js'
import { environmentFrom } from '../pass-env.js'
import { checkedSandbox } from '../sandbox.js'

export interface ServerFlags {
  args: string[]
  /** The names of the person's variables that the server needs. */
  variables: string[]
  isSandboxed: boolean
}

/** Refuses what the server would refuse, since there the person would see only that it failed to start. */
export async function serverFlagsOf(command: Command): Promise<ServerFlags> {
  const typed = command.opts<McpFlags>()
  const rooted = (paths: string[] = []) => paths.map((path) => resolve(expandHome(path)))
  const flags = { ...typed, writable: rooted(typed.writable), readable: rooted(typed.readable) }
  const environment = await environmentFrom(flags.passEnv, (message) => command.error(message))
  try {
    checkOptions({ ...flags, ...environment })
  } catch (error) {
    command.error(messageOf(error))
  }
  await checkMachine(flags)

  const variables = environment.passEnv.flatMap((entry) =>
    entry.includes('*') ? Object.keys(process.env).filter((name) => isPassed(name, [entry])) : entry,
  )
  if (flags.redis !== undefined) variables.push('XSTATE_JOBS_REDIS_PASSWORD')
  return { args: argsOf(command, flags), variables, isSandboxed: flags.sandbox !== undefined }
}

function checkOptions(flags: McpFlags): void {
  const { workflow: _workflow, ralph: _ralph, ...options } = flags
  mcpSchema.check(mcpSchema.pick({ ...options, ...delegationFrom(flags) }))
  if (flags.state?.trim() === '') throw new Error('--state needs a folder, but it is empty')
  if (flags.redis !== undefined) return
  const missing = flags.writable?.find((path) => !statSync(path, { throwIfNoEntry: false }))
  if (missing) throw new Error(`--writable ${missing} does not exist`)
}

async function checkMachine(flags: McpFlags): Promise<void> {
  if (flags.redis !== undefined) await import('../../../producers/remote/index.js')
  // The current folder may be no project, and the sandbox would refuse the home folder.
  const anyProject = mkdtempSync(join(tmpdir(), 'xstate-jobs-'))
  try {
    await checkedSandbox({ cwd: anyProject, ...flags })
  } finally {
    rmSync(anyProject, { recursive: true })
  }
}

function argsOf(command: Command, flags: McpFlags): string[] {
  return command.options
    .filter((option) => command.getOptionValueSource(option.attributeName()) === 'cli')
    .flatMap((option) => {
      if (!option.required) return option.long!
      const values = [flags[option.attributeName() as keyof McpFlags]].flat() as (string | number)[]
      // In one folder, the jobs that a project leaves would pass to a conversation in another.
      const isSharedState = option.long === '--state' && isAbsolute(expandHome(flags.state!))
      return values.map((value) => `${isSharedState ? '--state-root' : option.long}=${value}`)
    })
}
