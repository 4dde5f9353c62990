#!/usr/bin/env node
import { closeSync } from 'node:fs'
import { isatty } from 'node:tty'
import { Command, CommanderError } from 'commander'
import { redact } from '../../credentials/withhold.js'
import { manifest } from '../../package/manifest.js'
import { messageOf } from '../../text/wording.js'
import { addAgentCommand } from './commands/agent.js'
import { addJobCommands } from './commands/jobs.js'
import { addMcpCommand } from './commands/mcp.js'
import { addRunCommand } from './commands/run.js'
import { addSetupCommand } from './commands/setup.js'
import { addUiCommand } from './commands/ui.js'
import { addWorkerCommand } from './commands/worker.js'

const usageExitCode = 2

// A reader that has gone away is no crash. A command that must react learns of it from its own write.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})

// Node aborts if it cannot restore a terminal's settings as it exits, so one that has hung up is closed first.
const terminals = [0, 1, 2].filter((fd) => isatty(fd))
process.on('exit', () => {
  for (const fd of terminals) if (!isatty(fd)) closeSync(fd)
})

const program = new Command('xstate-jobs')
  .description(manifest.description)
  .version(manifest.version)
  .exitOverride()
  .configureOutput({ outputError: (message) => complain(message.replace(/^error: /, '')) })

// Subcommands inherit the settings above. Each imports what it needs only when it runs.
addRunCommand(program)
addAgentCommand(program)
addMcpCommand(program)
addSetupCommand(program)
addWorkerCommand(program)
addJobCommands(program)
addUiCommand(program)

try {
  if (process.argv.length > 2) await program.parseAsync()
  else program.outputHelp()
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : usageExitCode
  else {
    complain(messageOf(error))
    process.exitCode = 1
  }
}

function complain(message: string): void {
  process.stderr.write(`xstate-jobs: ${redact(message).trim().replaceAll('\n', ' ')}\n`)
}
