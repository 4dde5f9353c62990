import { join } from 'node:path'
import { commandLine } from '../../text/command-line.js'
import type { ClientName } from './hook-protocol.js'

interface Installed {
  /** The path of Node. */
  node: string
  /** The copy of this package that the plugin runs. */
  packageRoot: string
}

/** What a client's plugin needs for the waking. */
export interface PluginParts {
  /** They go after `mcp`. */
  serverArgs: string[]
  /** Further members of the server's entry in `.mcp.json`. */
  server: Record<string, unknown>
  /** The content of `hooks/hooks.json`. */
  hooks: object
}

/** How long Codex is told to allow for a call. */
export const codexCallLimitMs = 30 * 60_000

/** Claude Code ends a hook after this long. It is just under the longest timer that JavaScript has. */
const longestIdleSeconds = 24 * 86_400

export function pluginFor(client: ClientName, { node, packageRoot }: Installed): PluginParts {
  const program = commandLine([node, join(packageRoot, 'dist/adapters/hosts/clients/hook.cjs')])
  const waited = { type: 'command', command: `${program} ${client}`, timeout: 10 }
  const serverArgs = ['--client', client]
  if (client === 'codex') {
    const always = [{ hooks: [waited] }]
    return {
      serverArgs,
      // Without `required`, `codex exec` begins before the tools are there.
      server: {
        env_vars: ['CODEX_HOME', 'SSH_AUTH_SOCK'],
        tool_timeout_sec: codexCallLimitMs / 1000,
        required: true,
      },
      hooks: { hooks: { SessionStart: always, UserPromptSubmit: always, Stop: always } },
    }
  }
  const background = { type: 'command', command: `${waited.command} background` }
  const waking = { ...background, asyncRewake: true, timeout: longestIdleSeconds }
  return {
    serverArgs,
    server: {},
    hooks: {
      hooks: {
        SessionStart: [{ matcher: 'resume', hooks: [waking] }],
        UserPromptSubmit: [{ hooks: [{ ...background, async: true }] }],
        Stop: [{ hooks: [waking, waited] }],
        StopFailure: [{ hooks: [waking] }],
      },
    },
  }
}
