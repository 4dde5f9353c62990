import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'smol-toml'
import { attempt } from '../../../flow/attempt.js'
import { pluginId, serverName, type Client } from './client.js'

interface Config {
  features?: { plugins?: boolean }
  mcp_servers?: Record<string, unknown>
}

export const codex: Client = {
  name: 'codex',
  title: 'Codex',
  program: 'codex',
  settings: { variable: 'CODEX_HOME', usualFolder: '.codex' },
  manifestFolder: '.codex-plugin',
  install: [['plugin', 'add', pluginId]],
  uninstall: ['plugin', 'remove', pluginId],
  // Codex gives a server hardly any variable that its entry does not name.
  entryFor: (server, variables) => ({
    ...server,
    env_vars: [...new Set([...(server.env_vars ?? []), ...variables])],
  }),
  remainingSteps: [`In Codex, type /hooks and trust the hooks of ${pluginId}. Until then they do not run.`],

  // Codex itself would say only that it cannot find the plugin.
  checkSettings(settingsFolder) {
    if (configIn(settingsFolder)?.features?.plugins !== false) return
    throw new Error(
      `Codex has plugins turned off; remove plugins = false from ${configFileIn(settingsFolder)}`,
    )
  },

  howToApprove: (settingsFolder) => [
    `To approve every call of the tools, add this to the end of ${configFileIn(settingsFolder)}, if it is not there:`,
    `    [plugins."${pluginId}".mcp_servers.${serverName}]`,
    '    default_tools_approval_mode = "approve"',
  ],

  manualServers(settingsFolder) {
    if (!configIn(settingsFolder)?.mcp_servers?.[serverName]) return []
    return [
      `A server named ${serverName} is also set up by hand in ${configFileIn(settingsFolder)}, and Codex uses it instead of the ` +
        `plugin's. To remove it, run: codex mcp remove ${serverName}`,
    ]
  },
}

const configFileIn = (settingsFolder: string): string => join(settingsFolder, 'config.toml')

const configIn = (settingsFolder: string) =>
  attempt(() => parse(readFileSync(configFileIn(settingsFolder), 'utf8')) as Config)
