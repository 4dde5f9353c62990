import { InvalidArgumentError, type Command } from 'commander'
import type { ClientName } from '../../clients/hook-protocol.js'
import type { McpFlags } from '../mcp/serve.js'
import { addServerFlags } from './mcp.js'

export function addSetupCommand(program: Command): void {
  addServerFlags(program.command('setup'))
    .description('install the MCP server and its hooks as a plugin of Claude Code or Codex')
    .argument('<client>', 'claude-code or codex', clientName)
    .option('--remove', 'take the plugin out again')
    .action(async (name: ClientName, flags: McpFlags & { remove?: boolean }, command: Command) => {
      const { remove, setUp } = await import('../setup/set-up.js')
      const lines = flags.remove ? await remove(name) : await setUp(name, command)
      console.log(lines.join('\n'))
    })
}

function clientName(text: string): ClientName {
  if (/^claude(?:[-_ ]?code)?$/i.test(text)) return 'claude-code'
  if (/^codex$/i.test(text)) return 'codex'
  throw new InvalidArgumentError('Expected claude-code or codex.')
}
