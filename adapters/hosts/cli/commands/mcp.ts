import { Option, type Command } from 'commander'
import { clientNames } from '../../clients/hook-protocol.js'
import { directory, duration, durationOrZero, names, positiveInteger } from '../arguments.js'
import type { McpFlags } from '../mcp/serve.js'
import { passEnvOption } from '../pass-env.js'
import { addRemoteFlags } from '../remote.js'
import { addSandboxFlags } from '../sandbox.js'

export function addMcpCommand(program: Command): void {
  addServerFlags(program.command('mcp'))
    .description('serve the job tools to a coding agent, over MCP on stdio')
    .addOption(
      new Option('--state-root <dir>', 'as --state, in a subfolder for this project').conflicts('state'),
    )
    .addOption(
      new Option('--client <name>', "wake this client, through its plugin's hooks; setup adds it").choices(
        clientNames,
      ),
    )
    .action(async (flags: McpFlags, command: Command) => {
      const { serve } = await import('../mcp/serve.js')
      await serve(flags, (message) => command.error(message))
    })
}

/** The flags that `setup` takes too, and passes on. */
export function addServerFlags(command: Command): Command {
  return addSandboxFlags(addRemoteFlags(command))
    .option('--cwd <dir>', 'where commands run (default: here)', directory)
    .option('--state <dir>', 'keep jobs in this folder across restarts, and allow persist')
    .addOption(passEnvOption())
    .option('--max-jobs <n>', 'the most background jobs at a time (default: 10)', positiveInteger)
    .option('--output-limit-bytes <n>', 'the most in one answer or notice (default: 16000)', positiveInteger)
    .option('--foreground-ms <ms>', 'when a slow command becomes a job (default: 30000)', duration)
    .option('--max-wait-ms <ms>', 'the longest wait in one call (default: 50000)', duration)
    .option('--grace-ms <ms>', 'the time between SIGTERM and SIGKILL (default: 3000)', durationOrZero)
    .option('--subagent <name[:mode]>', 'offer codex or claude-code as a subagent; repeatable', names)
    .option('--trust-project', "let Claude Code load the project's settings, hooks and MCP servers")
    .option('--workflow', 'offer scripts that direct many runs of the first subagent')
    .option('--ralph', 'offer Ralph loops on the first subagent')
    .option('--check <command>', 'must exit 0 before a Ralph loop counts as complete')
    .option('--max-depth <n>', 'the most levels of delegation (default: 3)', positiveInteger)
    .option('--inspect', 'serve a local page that shows the jobs, and print its address on stderr')
}
