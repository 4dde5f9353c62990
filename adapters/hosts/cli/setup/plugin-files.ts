import { createHash } from 'node:crypto'
import { readFileSync, realpathSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { makeFolder } from '../../../disk/make-folder.js'
import { attempt } from '../../../flow/attempt.js'
import { manifest } from '../../../package/manifest.js'
import { pluginFor } from '../../clients/plugin.js'
import { pluginName, serverName, type Client } from './client.js'
import { programIn } from './copy-package.js'
import type { ServerFlags } from './server-flags.js'

const serversFile = 'plugin/.mcp.json'

/** Homebrew deletes the folder of a Node that it upgrades, and keeps these links. */
const lastingLinks = ['/opt/homebrew/bin/node', '/usr/local/bin/node', '/home/linuxbrew/.linuxbrew/bin/node']

/** Makes `folder` a marketplace with one plugin, which runs the package at `packageRoot`. */
export function writePlugin(folder: string, client: Client, packageRoot: string, flags: ServerFlags): void {
  const { execPath } = process
  const node = lastingLinks.find((link) => attempt(() => realpathSync(link)) === execPath) ?? execPath
  const { serverArgs, server, hooks } = pluginFor(client.name, { node, packageRoot })
  const args = [programIn(packageRoot), 'mcp', ...serverArgs, ...flags.args]
  const entry = client.entryFor({ ...server, command: node, args }, flags.variables)

  // The clients cache a plugin by its version, so that changes whenever the plugin does.
  const digest = createHash('sha256')
    .update(JSON.stringify([entry, hooks]))
    .digest('hex')
  const version = `${manifest.version}+${digest.slice(0, 8)}`
  const files = {
    // Codex reads a marketplace in this form too.
    '.claude-plugin/marketplace.json': {
      name: pluginName,
      owner: { name: pluginName },
      plugins: [{ name: pluginName, source: './plugin' }],
    },
    [`plugin/${client.manifestFolder}/plugin.json`]: {
      name: pluginName,
      version,
      description: manifest.description,
    },
    [serversFile]: { mcpServers: { [serverName]: entry } },
    'plugin/hooks/hooks.json': hooks,
  }
  for (const [name, content] of Object.entries(files)) {
    const file = join(folder, name)
    makeFolder(dirname(file))
    // A flag may hold a password.
    writeFileSync(file, `${JSON.stringify(content, null, 2)}\n`, { mode: 0o600 })
  }
}

/** Whether the plugin that is in `folder` now has a sandbox. */
export function hasSandbox(folder: string): boolean {
  return attempt(() => readFileSync(join(folder, serversFile), 'utf8').includes('"--sandbox=')) ?? false
}
