import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { attempt } from '../../../flow/attempt.js'
import { pluginId, pluginName, serverName, type Client } from './client.js'

interface Servers {
  mcpServers?: Record<string, unknown>
  projects?: Record<string, Servers>
}

export const claudeCode: Client = {
  name: 'claude-code',
  title: 'Claude Code',
  program: 'claude',
  settings: { variable: 'CLAUDE_CONFIG_DIR', usualFolder: '.claude' },
  manifestFolder: '.claude-plugin',
  // `install` leaves a plugin that is already there as it is.
  install: [
    ['plugin', 'install', pluginId, '--scope', 'user'],
    ['plugin', 'update', pluginId, '--scope', 'user'],
  ],
  uninstall: ['plugin', 'uninstall', pluginId, '--scope', 'user'],
  entryFor: (server) => ({ ...server, command: literal(server.command), args: server.args.map(literal) }),
  remainingSteps: [],

  howToApprove: (settingsFolder) => [
    `To approve every call of the tools, merge this into ${join(settingsFolder, 'settings.json')}:`,
    `    { "permissions": { "allow": ["mcp__plugin_${pluginName}_${serverName}"] } }`,
  ],

  // `claude mcp get` would start the server, and knows only of the current project.
  manualServers() {
    const user = serversIn(join(process.env['CLAUDE_CONFIG_DIR'] || homedir(), '.claude.json'))
    const places = [
      { servers: user, scope: 'user', where: 'for all projects' },
      { servers: serversIn('.mcp.json'), scope: 'project', where: `in ${process.cwd()}` },
      ...Object.entries(user?.projects ?? {}).map(([project, servers]) => ({
        servers,
        scope: 'local',
        where: `in ${project}`,
      })),
    ]
    return places
      .filter(({ servers }) => servers?.mcpServers?.[serverName])
      .map(
        ({ scope, where }) =>
          `A server named ${serverName} is also set up by hand ${where}. If it is xstate-jobs, the model has each ` +
          `tool twice. To remove it, run there: claude mcp remove ${serverName} --scope ${scope}`,
      )
  },
}

/** Claude Code expands `${NAME}`, and has no escape for it. The default of a variable that is not set serves as one. */
const literal = (text: string): string => text.replaceAll('${', () => '${XSTATE_JOBS_UNSET:-$}{')

const serversIn = (file: string) => attempt(() => JSON.parse(readFileSync(file, 'utf8')) as Servers)
