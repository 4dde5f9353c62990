import { pathToFileURL } from 'node:url'
import type { Command } from 'commander'
import { builtFile } from '../../../package/built-file.js'
import type { AgentFlags } from '../agent/settings.js'
import { directory, repeated } from '../arguments.js'
import { passEnvOption } from '../pass-env.js'
import { addSandboxFlags } from '../sandbox.js'

const lastOutputMs = 200

export function addAgentCommand(program: Command): void {
  addSandboxFlags(program.command('agent'))
    .description('give a task to an agent, or chat with it')
    .argument('[task...]', 'what to do; - stands for stdin. With none, a terminal gets a chat')
    .option('--profile <file>', 'a module whose default export is agent options; repeatable', repeated)
    .option('--log <file>', 'keep the conversation in this file, and resume the one that it has')
    .option('--cwd <dir>', 'where the agent works (default: here)', directory)
    .addOption(passEnvOption())
    .option('--inspect', 'serve a local page that shows the jobs, and print its address on stderr')
    .addHelpText(
      'after',
      '\nUnless a profile gives a model, set OPENAI_BASE_URL, OPENAI_MODEL and, if it is needed, OPENAI_API_KEY.' +
        '\n\nExample:\n  xstate-jobs agent --sandbox workspace-write "fix the failing test"',
    )
    .action(async (words: string[], flags: AgentFlags, command: Command) => {
      // Not from the bundle: a profile imports the library, and both must have the same copy of it.
      const unbundled = pathToFileURL(builtFile('adapters/hosts/cli/agent/run-agent.js')).href
      const { runAgent } = (await import(unbundled)) as typeof import('../agent/run-agent.js')
      try {
        process.exitCode = await runAgent(words, flags, (message) => command.error(message))
      } finally {
        // A profile may have left a connection or a timer open.
        setTimeout(() => process.exit(), lastOutputMs).unref()
      }
    })
}
