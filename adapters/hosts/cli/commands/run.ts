import type { Command } from 'commander'
import { duration, positiveInteger } from '../arguments.js'
import { addRemoteFlags } from '../remote.js'
import { addSandboxFlags } from '../sandbox.js'
import type { RunOptions } from '../run/run-commands.js'

export function addRunCommand(program: Command): void {
  addSandboxFlags(addRemoteFlags(program.command('run')))
    .description('run each argument as a shell job')
    .argument('<command...>', 'a command for bash; quote each one')
    .option('-c, --concurrency <n>', 'the most jobs to run at a time', positiveInteger, 10)
    .option('--timeout-ms <ms>', 'stop a job that has run for this long', duration)
    .option('--fail-fast', 'stop the rest when a command does not succeed')
    .option('--json', 'print one JSON object per line')
    .option('--inspect', 'serve a local page that shows the jobs, and print its address on stderr')
    .addHelpText('after', '\nExample:\n  xstate-jobs run --concurrency 2 "npm test" "npm run lint"')
    .action(async (commands: string[], options: RunOptions, run: Command) => {
      const empty = commands.findIndex((command) => command.trim() === '')
      if (empty !== -1) run.error(`command ${empty + 1} is empty`)
      const { runCommands } = await import('../run/run-commands.js')
      process.exitCode = await runCommands(commands, options)
    })
}
